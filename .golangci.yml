version: "2"
run:
  build-tags: [heavy]
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - forbidigo
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|After|Sleep)$|^events\.New(ID)?$
          msg: the pure packages read no clock and no random source
    depguard:
      rules:
        events-stand-alone:
          files: ["**/events/*.go", "!$test"]
          deny:
            - {pkg: quartet/, desc: events imports nothing of ours}
        imports-point-down:
          files: ["**/internal/**", "**/store/*.go", "**/prompts/*.go", "!$test"]
          deny:
            - {pkg: quartet/actors, desc: only cmd imports the actors}
        actors-meet-in-the-log:
          files: ["**/actors/**", "!$test"]
          deny:
            - {pkg: quartet/actors/, desc: no actor imports another}
        pure:
          files: ["**/internal/flow/*.go", "**/internal/authorship/*.go", "!$test"]
          list-mode: strict
          allow:
            - bytes
            - cmp
            - crypto/sha256
            - encoding/hex
            - errors
            - fmt
            - iter
            - maps
            - slices
            - strconv
            - strings
            - time
            - unicode
            - github.com/aymanbagabas/go-udiff
            - quartet/events
            - quartet/internal/authorship
            - quartet/internal/clip
            - quartet/internal/glob
  exclusions:
    presets: [std-error-handling]
    rules:
      - path-except: internal/(flow|authorship)/
        linters: [forbidigo]
      - path: _test\.go
        linters: [forbidigo]
      - path: events/(types|turn)\.go
        text: exported method
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [quartet]
