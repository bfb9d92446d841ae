apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata: {name: site}
spec:
  watch: {apiVersion: upgrade.example/v1alpha1, kind: Site}
  define:
    fields:
      size: integer | default=1
      owner: string
  actions:
    - name: config
      apply:
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: "${object.metadata.name}"}
        data: {size: "${object.spec.size}"}
  finalizer:
    actions: [log: gone]
