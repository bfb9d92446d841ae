apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata: {name: site}
spec:
  watch: {apiVersion: upgrade.example/v1, kind: Site}
  define:
    versions: [v1alpha1]
    fields:
      size: integer | default=1
      zone: string | default=east
  actions:
    - name: renamed
      apply:
        apiVersion: v1
        kind: Secret
        metadata: {name: "${object.metadata.name}"}
        stringData: {zone: "${object.spec.zone}"}
---
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata: {name: page}
spec:
  watch: {apiVersion: upgrade.example/v1, kind: Page}
  define: {}
  actions: [log: "a page"]
