# Deletes an object once it is older than the duration in its example.com/ttl label.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: ttl
spec:
  watch:
    - {apiVersion: v1, kind: ConfigMap, selector: example.com/ttl}
    - {apiVersion: batch/v1, kind: Job, selector: example.com/ttl}
    - {apiVersion: v1, kind: Namespace, selector: example.com/ttl}
  match: object.kind != "Namespace" || object.metadata.name startsWith "preview-"
  actions:
    - when: elapsed(object.metadata.creationTimestamp, object.metadata.labels["example.com/ttl"])
      delete: object
