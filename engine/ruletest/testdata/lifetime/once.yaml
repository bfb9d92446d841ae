apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata: {name: steps}
spec:
  watch: {apiVersion: example.com/v1, kind: Plan}
  actions:
    - wait: "!object.spec.blocked"
    - name: each
      forEach: object.spec.steps
      actions:
        - name: marker
          once: true
          create: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${item}"}}
        - wait: ready(actions.marker)
        - when: object.spec.tidy
          delete: actions.marker
    - name: common
      shared: true
      create: {apiVersion: v1, kind: Secret, metadata: {name: common}, stringData: {key: "${random(8)}"}}
  status:
    done: ${map(filter(actions.each.marker, ready(#)), .metadata.name)}
---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata: {name: once-in-a-group}
spec:
  steps:
    - give:
        Plan a/first: {spec: {steps: [one, two]}}
      expect:
        ConfigMap a/two: (present)
        Secret a/common: (present)

    - name: the rule deletes its own children, which stay ready
      give:
        Plan a/first: {spec: {tidy: true}}
      expect:
        ConfigMap a/one: (absent)
        ConfigMap a/two: (absent)
        Plan a/first: {status: {done: [one, two]}}

    - name: the outcomes are known before the action runs
      restart: true
      give:
        Plan a/first: {spec: {blocked: true, tidy: false}}
      expect:
        Plan a/first: {status: {done: [one, two]}}

    - name: an item that goes and comes back is not made again
      give:
        Plan a/first: {spec: {blocked: false, steps: [two, three]}}
      expect:
        Plan a/first: {status: {done: [two, three]}}
    - give:
        Plan a/first: {spec: {steps: [one]}}
      expect:
        ConfigMap a/one: (absent)
        ConfigMap a/three: (absent)
        Plan a/first: {status: {done: [one]}}

    - name: a shared password outlives the parent that made it
      give:
        Plan a/second: {}
      delete: [Plan a/first]
      expect:
        Secret a/common: (unchanged)

    - name: a parent that has completed no pass keeps nothing in another namespace
      give:
        Plan b/stuck: {spec: {blocked: true}}
      delete: [Plan a/second]
      expect:
        Secret a/common: (absent)
