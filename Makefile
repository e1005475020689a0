GOLANGCI_LINT ?= golangci-lint
HEAVY = go test -tags heavy -count=1 -timeout=60m

.PHONY: build test lint test-chaos test-languages test-kicad test-forge test-browser test-deploy test-live

build:
	CGO_ENABLED=0 go build -o bin/quartet ./cmd/quartet

test:
	go test ./...

lint:
	go build ./...
	go vet -tags heavy ./...
	$(GOLANGCI_LINT) run

# Each heavier suite needs programs that `make test` does not. docs/testing.md lists them.
test-chaos:
	$(HEAVY) ./internal/e2e -run '^TestChaos'

test-languages:
	$(HEAVY) ./internal/e2e ./internal/checks ./internal/evidence ./internal/sandbox -run '^TestLanguages'

test-kicad:
	$(HEAVY) ./internal/e2e -run '^TestKiCad'

test-forge:
	$(HEAVY) ./internal/e2e ./internal/forge -run '^TestGitea'

test-browser:
	$(HEAVY) ./internal/e2e -run '^TestBrowser'

test-deploy:
	$(HEAVY) ./internal/e2e -run '^TestDeploy'

test-live:
	$(HEAVY) ./internal/e2e -v -run '^TestLive'
