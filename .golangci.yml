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
    - gocognit
    - gocritic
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

  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true

    # Data flows one way: source, rules, watch, queue, pass, live.
    depguard:
      rules:
        product:
          files: ["$all", "!**/test/**"]
          deny:
            - pkg: sigs.k8s.io/controller-runtime
              desc: the product uses client-go alone
            - pkg: k8s.io/kubernetes
              desc: it needs replace directives, which break `go install`
            - pkg: windvane.dev/windvane/test
              desc: the product does not depend on its tests
        rules:
          files: ["**/rules/*.go", "**/rules/**/*.go"]
          deny:
            - pkg: windvane.dev/windvane/engine
              desc: rules know nothing of the engine
            - &no-rest
              pkg: k8s.io/client-go/rest
              desc: this package reaches no cluster
            - &no-dynamic
              pkg: k8s.io/client-go/dynamic
              desc: this package reaches no cluster
        language:
          files: ["**/rules/fields/*.go", "**/rules/expression/*.go", "**/rules/template/*.go"]
          deny:
            - pkg: windvane.dev/windvane/rules$
              desc: rules are made of expressions and templates, not the reverse
        engine-parts:
          files: ["**/engine/*/*.go", "!$test", "!**/engine/ruletest/*.go"] # a live test runs a whole engine
          deny:
            - pkg: windvane.dev/windvane/engine$
              desc: the engine wires its parts; they do not call back into it
        leaves:
          files: ["**/engine/object/*.go", "**/engine/kube/*.go", "**/engine/marks/*.go", "**/engine/queue/*.go"]
          deny:
            - &no-watch
              pkg: windvane.dev/windvane/engine/watch
              desc: imports go one way
            - &no-pass
              pkg: windvane.dev/windvane/engine/pass
              desc: imports go one way
            - &no-live
              pkg: windvane.dev/windvane/engine/live
              desc: imports go one way
            - &no-memory
              pkg: windvane.dev/windvane/engine/memory
              desc: imports go one way
        upstream:
          files: ["**/engine/source/*.go", "**/engine/watch/*.go"]
          deny: [*no-pass, *no-live, *no-memory]
        pass:
          files: ["**/engine/pass/*.go", "!$test"]
          deny:
            - *no-watch
            - *no-live
            - *no-memory
            - *no-rest
            - *no-dynamic
            - pkg: windvane.dev/windvane/engine/kube
              desc: a pass reads and acts only through the interface that it declares
