apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: event-hooks
spec:
  steps:
    - name: the object is added, and another that is not watched
      http:
        POST https://hooks.example/*: {status: 204}
      give:
        ConfigMap inventory/stock: {data: {apples: "3"}}
        ConfigMap inventory/other: {data: {pears: "1"}}
      requests:
        - POST https://hooks.example/added:
            json: {name: stock, data: {apples: "3"}}

    - name: it is modified
      give:
        ConfigMap inventory/stock: {data: {apples: "2"}}
      requests:
        - POST https://hooks.example/modified:
            json: {data: {apples: "2"}, previous: {apples: "3"}}

    - name: a restart replays nothing
      restart: true
      requests: []

    - name: a hook fails
      http:
        POST https://hooks.example/modified: {status: 503}
      give:
        ConfigMap inventory/stock: {data: {apples: "1"}}
      errors: ["503"]
      logs: ["errored: *503*"]

    - name: later events wait behind it
      delete: [ConfigMap inventory/stock]

    - name: both are delivered once the service is back
      http:
        POST https://hooks.example/modified: {status: 204}
      advance: 1m
      requests:
        - POST https://hooks.example/modified
        - POST https://hooks.example/deleted:
            json: {data: {apples: "1"}}
