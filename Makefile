GOLANGCI_LINT ?= golangci-lint

.PHONY: build test lint

build:
	CGO_ENABLED=0 go build -o bin/quartet ./cmd/quartet

test:
	go test ./...

lint:
	go build ./...
	go vet -tags heavy ./...
	$(GOLANGCI_LINT) run
