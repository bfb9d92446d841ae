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
        no-cluster:
          files: ["${config-path}/rules/**", "${config-path}/engine/{object,marks,queue,pass,memory}/**", "!$test"]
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
          files: ["${config-path}/rules/{fields,openapi,expression,template}/**"]
          deny:
            - pkg: windvane.dev/windvane/rules$
              desc: rules are made of these, not the reverse
        parts:
          files: ["${config-path}/engine/*/**", "!${config-path}/engine/ruletest/**", "!$test"] # a live test runs a whole engine
          deny:
            - pkg: windvane.dev/windvane/engine$
              desc: the engine wires its parts; they do not call back into it
            - {pkg: windvane.dev/windvane/engine/plan, desc: &one-way imports go one way}
            - {pkg: windvane.dev/windvane/engine/memory, desc: *one-way}
        below-plan:
          files: ["${config-path}/engine/*/**", "!${config-path}/engine/{ruletest,plan}/**", "!$test"]
          deny:
            - {pkg: windvane.dev/windvane/engine/live, desc: *one-way}
        below-pass:
          files: ["${config-path}/engine/*/**", "!${config-path}/engine/{ruletest,plan,live,memory,courier}/**", "!$test"]
          deny:
            - {pkg: windvane.dev/windvane/engine/pass, desc: *one-way}
            - {pkg: windvane.dev/windvane/engine/courier, desc: *one-way}
        pass:
          files: ["${config-path}/engine/pass/**", "!$test"]
          list-mode: lax
          allow: [windvane.dev/windvane/engine/object, windvane.dev/windvane/engine/marks]
          deny:
            - pkg: windvane.dev/windvane/engine
              desc: a pass reads and acts only through the interface that it declares
        watch:
          files: ["${config-path}/engine/watch/**", "!$test"]
          list-mode: lax
          allow:
            - windvane.dev/windvane/engine/bell
            - windvane.dev/windvane/engine/kube
            - windvane.dev/windvane/engine/object
            - windvane.dev/windvane/engine/watch
          deny:
            - {pkg: windvane.dev/windvane/engine, desc: *one-way}
        leaves:
          files: ["${config-path}/engine/{object,kube,marks,queue,bell,cores}/**", "!$test"]
          list-mode: lax
          allow: [windvane.dev/windvane/engine/object, windvane.dev/windvane/engine/bell]
          deny:
            - {pkg: windvane.dev/windvane/engine, desc: *one-way}
