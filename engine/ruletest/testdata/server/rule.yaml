# Rules that lean on what an API server does. Their test runs in memory and on a real one, which must agree.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: probe
spec:
  watch: {apiVersion: probes.example.com/v1, kind: Probe}
  define:
    spec:
      type: object
      default: {}
      properties:
        size: {type: integer, maximum: 9, default: 3}
        app: {type: string, default: one}
        nested: {type: object, default: {}, properties: {depth: {type: integer, default: 2}}}
        ports: {type: array, items: {type: object, properties: {port: {type: integer}, protocol: {type: string, default: TCP}}}}
        data: {type: object, additionalProperties: {type: string}}
        copy: {type: integer}
  actions:
    - name: secret
      apply:
        apiVersion: v1
        kind: Secret
        metadata: {name: "${object.metadata.name}"}
        stringData: ${object.spec.data}
    - name: deployment
      recreate: true
      apply:
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: "${object.metadata.name}"}
        spec:
          selector: {matchLabels: {app: "${object.spec.app}"}}
          template:
            metadata: {labels: {app: "${object.spec.app}"}}
            spec:
              containers:
                - {name: app, image: "app:1", resources: {requests: {cpu: "0.5"}}}
    - name: copy
      when: object.spec.copy != nil
      apply:
        apiVersion: probes.example.com/v1
        kind: Probe
        metadata: {name: copy}
        spec: {size: "${object.spec.copy}"}
---
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: scale
spec:
  watch: {apiVersion: apps/v1, kind: StatefulSet}
  actions:
    - name: scale
      when: object.metadata.annotations.sleep == "true"
      subresource: scale
      revert: true
      patch: {spec: {replicas: 0}}
---
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: evict
spec:
  watch: {apiVersion: v1, kind: Pod, selector: evict}
  actions:
    - {delete: object, evict: true}
---
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: ticks
spec:
  watch: {apiVersion: v1, kind: ConfigMap, name: ticks}
  every: 1h
  hooks:
    generic: [log: tick]
---
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: endpoint
spec:
  watch: {apiVersion: probes.example.com/v1, kind: Endpoint}
  define:
    fields:
      service: object
  actions:
    - name: service
      apply:
        apiVersion: v1
        kind: Service
        metadata: {name: "${object.metadata.name}"}
        spec: ${object.spec.service}
  status:
    address: ${actions.service.spec.clusterIP ?? "none"}
