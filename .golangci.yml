version: "2"

run:
  timeout: 30m
  allow-parallel-runners: true
  build-tags: [browser, image, promtool, upgrade]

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

    # A package imports only its own layer and those below it. docs/explanation/architecture.md lists the layers.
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
        no-cluster:
          files:
            - "${config-path}/rules/**"
            - "${config-path}/engine/{object,pass,rollout,runner,world/fakecluster,world/route}/**"
            - "${config-path}/engine/world/*.go"
            - "!$test"
          list-mode: lax
          allow:
            - k8s.io/client-go/applyconfigurations
            - k8s.io/client-go/kubernetes/scheme
            - k8s.io/client-go/util
          deny:
            - pkg: k8s.io/client-go
              desc: this package reaches no cluster
        rules:
          files: ["${config-path}/rules/**"]
          deny:
            - pkg: windvane.dev/windvane/engine
              desc: rules know nothing of the engine
        language:
          files: ["${config-path}/rules/*/**", "!${config-path}/rules/{lint,rbac,catalog,trial}/**", "!$test"]
          deny:
            - pkg: windvane.dev/windvane/rules$
              desc: rules are made of these, not the reverse
        supervision:
          files: ["${config-path}/engine/**", "!${config-path}/engine/{plan,ruletest,ui}/**", "!$test"]
          deny:
            - {pkg: windvane.dev/windvane/engine$, desc: &upward that package is in a higher layer}
            - {pkg: windvane.dev/windvane/engine/plan, desc: *upward}
            - {pkg: windvane.dev/windvane/engine/ruletest, desc: *upward}
            - {pkg: windvane.dev/windvane/engine/world/fakecluster, desc: only rule tests use it}
        worlds:
          files: ["${config-path}/engine/{world,clusters,impact,replay}/**", "!$test"]
          deny:
            - {pkg: windvane.dev/windvane/engine/supervisor, desc: *upward}
            - {pkg: windvane.dev/windvane/engine/source, desc: *upward}
            - {pkg: windvane.dev/windvane/engine/crd, desc: *upward}
            - {pkg: windvane.dev/windvane/engine/release, desc: *upward}
        runner:
          files: ["${config-path}/engine/runner/**", "!$test"]
          list-mode: lax
          allow:
            - windvane.dev/windvane/engine/object
            - windvane.dev/windvane/engine/pass
            - windvane.dev/windvane/engine/runner
            - windvane.dev/windvane/engine/world$
          deny:
            - {pkg: windvane.dev/windvane/engine, desc: the runner reaches no cluster}
        pass:
          files: ["${config-path}/engine/pass/**", "${config-path}/engine/world/*.go", "!$test"]
          list-mode: lax
          allow:
            - windvane.dev/windvane/engine/object
            - windvane.dev/windvane/engine/pass/
            - windvane.dev/windvane/engine/world$
          deny:
            - {pkg: windvane.dev/windvane/engine, desc: a pass reads and writes only through World}
        api-access:
          files: ["${config-path}/engine/{cache,ledger,kube,process}/**", "!$test"]
          list-mode: lax
          allow:
            - windvane.dev/windvane/engine/cache
            - windvane.dev/windvane/engine/kube
            - windvane.dev/windvane/engine/object
            - windvane.dev/windvane/engine/pass/deleteguard
            - windvane.dev/windvane/engine/process
            - windvane.dev/windvane/engine/rollout/progress
          deny:
            - {pkg: windvane.dev/windvane/engine, desc: *upward}
        objects:
          files: ["${config-path}/engine/{object,pass/deleteguard,pass/lazymap}/**", "!$test"]
          list-mode: lax
          allow:
            - windvane.dev/windvane/engine/object
            - windvane.dev/windvane/engine/pass/lazymap
          deny:
            - {pkg: windvane.dev/windvane/engine, desc: *upward}
