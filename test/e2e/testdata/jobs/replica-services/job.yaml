# Each replica of an annotated StatefulSet gets a Service of its own. Answers Metacontroller's examples/service-per-pod.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: replica-services
spec:
  watch: {apiVersion: apps/v1, kind: StatefulSet}
  match: vars.port != nil
  vars:
    port: ${object.metadata.annotations["example.com/replica-port"]}
  actions:
    - name: services
      forEach: 0..object.spec.replicas - 1
      apply:
        apiVersion: v1
        kind: Service
        metadata:
          name: ${object.metadata.name}-${item}
        spec:
          selector:
            statefulset.kubernetes.io/pod-name: ${object.metadata.name}-${item}
          ports:
            - port: ${int(vars.port)}
---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: replica-services
spec:
  steps:
    - give:
        StatefulSet replicas/db:
          metadata: {annotations: {example.com/replica-port: "5432"}}
          spec:
            replicas: 2
            selector: {matchLabels: {app: db}}
            template: {metadata: {labels: {app: db}}, spec: {containers: [{name: a, image: a}]}}
      expect:
        Service replicas/db-0: (present)
        Service replicas/db-1: {spec: {selector: {statefulset.kubernetes.io/pod-name: db-1}, ports: [port: 5432]}}
        Service replicas/db-2: (absent)
    - give:
        StatefulSet replicas/db: {spec: {replicas: 1}}
      expect:
        Service replicas/db-0: (unchanged)
        Service replicas/db-1: (absent)
    - give:
        StatefulSet replicas/db: {spec: {replicas: 0}}
      expect:
        Service replicas/db-0: (absent)
