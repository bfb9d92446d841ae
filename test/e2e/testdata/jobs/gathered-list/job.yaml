# A list in someone else's object is put together from the annotations of many objects. Answers espejote's
# node-disruption-policies.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: gathered-list
spec:
  watch: {apiVersion: v1, kind: ServiceAccount, name: builder}
  related:
    registries: {apiVersion: v1, kind: ConfigMap, selector: example.com/registry}
  vars:
    secrets: ${flatten(map(related.registries, fromJSON(.metadata.annotations["example.com/pull-secrets"] ?? "[]")))}
  actions:
    # The list is atomic, so a patch would refuse to drop an item.
    - jsonPatch:
        - op: add
          path: /imagePullSecrets
          value: "${map(sort(uniq(vars.secrets)), ({name: #}))}"
---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: gathered-list
spec:
  steps:
    - give:
        ServiceAccount gather/builder: {imagePullSecrets: [name: stale]}
        ConfigMap gather/east:
          metadata:
            labels: &registry {example.com/registry: ""}
            annotations: {example.com/pull-secrets: '["hub", "east"]'}
        ConfigMap gather/west:
          metadata: {labels: *registry, annotations: {example.com/pull-secrets: '["hub", "west"]'}}
      expect:
        ServiceAccount gather/builder: {imagePullSecrets: [name: east, name: hub, name: west]}
    - delete: [ConfigMap gather/east]
      expect:
        ServiceAccount gather/builder: {imagePullSecrets: [name: hub, name: west]}
    - name: an annotation that does not parse drops nothing
      give:
        ConfigMap gather/west: {metadata: {annotations: {example.com/pull-secrets: '["hub",'}}}
      errors: [fromJSON]
      expect:
        ServiceAccount gather/builder: (unchanged)
    - delete: [ConfigMap gather/west]
      expect:
        ServiceAccount gather/builder: {imagePullSecrets: (absent)}
