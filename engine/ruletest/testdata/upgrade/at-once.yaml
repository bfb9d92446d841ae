apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata: {name: at-once}
spec:
  rules: [../first]
  steps:
    - give:
        Site at-once/a: {spec: {size: 2, owner: ops}}
      expect:
        Site at-once/a: {metadata: {finalizers: [(present)]}}
    - name: a change of type is refused, and the last good revision runs on
      edit: {Rule site: {spec: {define: {fields: {size: string}}}}}
      give:
        Site at-once/a: {spec: {size: 3}}
      state: {site: Invalid}
      errors: [define would change]
      expect: {ConfigMap at-once/a: {data: {size: "3"}}}
    - name: it does so after a restart too
      restart: true
      give:
        Site at-once/a: {spec: {size: 4}}
      state: {site: Invalid}
      expect: {ConfigMap at-once/a: {data: {size: "4"}}}
    - name: an object that is no longer watched loses its finalizer and its child
      revert: true
      edit: {Rule site: {spec: {watch: {name: b}}}}
      state: {site: Running}
      expect:
        Site at-once/a: {metadata: {finalizers: (absent)}}
        ConfigMap at-once/a: (absent)
    - revert: true
      expect: {ConfigMap at-once/a: (present)}
    - name: other files bring a version, a default and a rule, and drop a field, a child and the finalizer
      rules: [../next]
      give:
        Page at-once/a: {}
      state: {site: Running, page: Running}
      logs: [a page]
      expect:
        Site at-once/a:
          apiVersion: upgrade.example/v1
          metadata: {finalizers: (absent), generation: 3}
          spec: {owner: ops, zone: east}
        ConfigMap at-once/a: (absent)
        Secret at-once/a: {stringData: {zone: east}}
