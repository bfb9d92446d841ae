apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: webapp
spec:
  steps:
    - name: a WebApp gets a Deployment and a Service
      give:
        WebApp apps/shop: {spec: {image: "nginx:1.29"}}
      expect:
        Deployment apps/shop:
          spec:
            replicas: 1
            template: {spec: {containers: [{image: "nginx:1.29", ports: [containerPort: 8080]}]}}
        Service apps/shop: {spec: {selector: {app.kubernetes.io/name: shop}}}
        WebApp apps/shop:
          status:
            available: 0
            url: http://shop.apps.svc
            conditions: [{type: Ready, status: "False", reason: Waiting}]

    - name: it is Ready once the Deployment has rolled out
      give:
        Deployment apps/shop:
          status:
            observedGeneration: 1
            replicas: 1
            updatedReplicas: 1
            readyReplicas: 1
            availableReplicas: 1
            conditions:
              - {type: Available, status: "True"}
              - {type: Progressing, status: "True", reason: NewReplicaSetAvailable}
      expect:
        WebApp apps/shop: {status: {available: 1, conditions: [{type: Ready, status: "True"}]}}

    - name: an edit to a stated field is undone, and another is left
      give:
        Deployment apps/shop: {spec: {replicas: 5, minReadySeconds: 10}}
      expect:
        Deployment apps/shop: {spec: {replicas: 1, minReadySeconds: 10}}

    - name: a deleted child comes back
      delete: [Service apps/shop]
      expect:
        Service apps/shop: {metadata: {uid: (changed)}}

    - name: both go with the WebApp
      delete: [WebApp apps/shop]
      expect:
        Deployment apps/shop: (absent)
        Service apps/shop: (absent)
