# Posts every change of one ConfigMap to a web service.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: event-hooks
spec:
  watch:
    apiVersion: v1
    kind: ConfigMap
    namespace: inventory
    name: stock
  hooks:
    added:
      - name: added
        http:
          method: POST
          url: https://hooks.example/added
          json:
            name: ${object.metadata.name}
            data: ${object.data}
    modified:
      - name: modified
        http:
          method: POST
          url: https://hooks.example/modified
          json:
            name: ${object.metadata.name}
            data: ${object.data}
            previous: ${old.data}
    deleted:
      - name: deleted
        http:
          method: POST
          url: https://hooks.example/deleted
          json:
            name: ${object.metadata.name}
            data: ${object.data}
    errored:
      - log: "errored: ${error.message}"
