# The tests in this folder change rules. They run both in memory and on a real API server.
apiVersion: windvane.dev/v1alpha1
kind: Library
metadata: {name: release}
spec:
  vars: {version: one}
---
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata: {name: staged}
spec:
  use: [release]
  watch: {apiVersion: v1, kind: ConfigMap, selector: staged}
  actions:
    - name: copy
      apply:
        apiVersion: v1
        kind: Secret
        metadata: {name: "${object.metadata.name}"}
        stringData: {version: "${release.version}"}
    - wait: object.data.breaksOn != release.version
      message: it is broken
  hooks:
    modified: [log: "${object.metadata.name} under ${release.version}"]
  rollout:
    steps:
      - {selector: staged=first, pause: 1h}
      - {selector: staged=second, pause: manual}
    timeout: 20m
---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata: {name: pauses-and-restarts}
spec:
  rules: []
  steps:
    - give:
        ConfigMap pauses/a: {metadata: {labels: {staged: first}}}
        ConfigMap pauses/b: {metadata: {labels: {staged: second}}, data: {breaksOn: two}}
        ConfigMap pauses/c: {metadata: {labels: {staged: last}}}
    - name: an edit while the engine is down is staged too
      restart: true
      edit: {Library release: {spec: {vars: {version: two}}}}
      state: {staged: RollingOut}
      expect:
        Secret pauses/a: &two {stringData: {version: two}}
        Secret pauses/b: &one {stringData: {version: one}}
    - name: a pause outlasts a restart, and missed hooks run under each object's revision
      advance: 50m
      restart: true
      give:
        ConfigMap pauses/a: {data: {touched: "yes"}}
        ConfigMap pauses/c: {data: {touched: "yes"}}
      logs: [a under two, c under one]
      expect: {Secret pauses/a: (unchanged), Secret pauses/b: *one}
    - name: one advance ends the pause, and then the timeout
      advance: 35m
      state: {staged: Halted}
      errors: ["ConfigMap pauses/b was not healthy within 20m: it is broken"]
      expect: {Secret pauses/b: *two, Secret pauses/c: *one}
    - name: a halt outlasts a restart
      restart: true
      state: {staged: Halted}
      expect: {Secret pauses/b: (unchanged), Secret pauses/c: (unchanged)}
    - name: a promotion while the engine is down leads to the manual pause
      restart: true
      rollout: {staged: promote}
      state: {staged: RollingOut}
      expect: {Secret pauses/c: *one}
    - rollout: {staged: promote}
      state: {staged: Running}
      expect: {Secret pauses/c: *two}
---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata: {name: aborts}
spec:
  rules: []
  steps:
    - give:
        ConfigMap aborts/a: {metadata: {labels: {staged: first}}, data: {breaksOn: three}}
        ConfigMap aborts/b: {metadata: {labels: {staged: last}}}
      edit: {Library release: {spec: {vars: {version: two}}}}
      expect:
        Secret aborts/a: &two {stringData: {version: two}}
        Secret aborts/b: &one {stringData: {version: one}}
    - name: an abort moves the objects back, and makes no child again
      rollout: {staged: abort}
      state: {staged: Halted}
      expect:
        Secret aborts/a: {<<: *one, metadata: {uid: (unchanged)}}
    - name: a promotion begins it again
      rollout: {staged: promote}
      state: {staged: RollingOut}
      expect: {Secret aborts/a: *two, Secret aborts/b: *one}
    - name: no pause ends while the rule is suspended
      edit: {Rule staged: {spec: {suspend: true}}}
      advance: 2h
      state: {staged: Suspended}
      expect: {Secret aborts/b: *one}
    - revert: true
      rollout: {staged: promote --full}
      state: {staged: Running}
      expect: {Secret aborts/a: *two, Secret aborts/b: *two}
    - name: a timeout can abort
      edit:
        Library release: {spec: {vars: {version: three}}}
        Rule staged: {spec: {rollout: {onFailure: abort}}}
      expect: {Secret aborts/a: {stringData: {version: three}}}
    - advance: 21m
      state: {staged: Halted}
      errors: [is aborted]
      expect: {Secret aborts/a: *two, Secret aborts/b: (unchanged)}
    - revert: true
      state: {staged: Running}
