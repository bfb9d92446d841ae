version: "2"

run:
  timeout: 30m
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - funlen
    - gocognit
    - gocritic
    - gocyclo
    - lll
    - misspell
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign

  exclusions:
    presets:
      - std-error-handling # Close, Flush and printing
    rules:
      # A test reads best as one scenario or one table, however long.
      - path: _test\.go$
        linters: [funlen, gocyclo]

  settings:
    funlen:
      lines: 60
      statements: 40
    gocognit:
      min-complexity: 20
    gocyclo:
      min-complexity: 18
    lll:
      line-length: 120
      tab-width: 1
    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports go the way of the data: source, rules, watch, queue, pass, live. A new package of the engine starts below pass.
    depguard:
      rules:
        product:
          files: ["$all", "!${config-path}/test/**"]
          deny:
            - pkg: sigs.k8s.io/controller-runtime
              desc: the product uses client-go alone
            - pkg: k8s.io/kubernetes
              desc: it needs replace directives, which break `go install`
            - pkg: windvane.dev/windvane/test
              desc: the product does not depend on its tests
