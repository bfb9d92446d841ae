# Defines the kind WebApp, and keeps a Deployment and a Service for each one.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: webapp
spec:
  watch:
    apiVersion: example.com/v1
    kind: WebApp
  define:
    fields:
      image: string | required
      replicas: integer | default=1 minimum=0
      port: integer | default=8080 minimum=1 maximum=65535
    statusFields:
      available: integer
      url: string
  vars:
    labels:
      app.kubernetes.io/name: ${object.metadata.name}
  actions:
    - name: deployment
      apply:
        apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: ${object.metadata.name}
        spec:
          replicas: ${object.spec.replicas}
          selector:
            matchLabels: ${vars.labels}
          template:
            metadata:
              labels: ${vars.labels}
            spec:
              containers:
                - name: web
                  image: ${object.spec.image}
                  ports:
                    - name: http
                      containerPort: ${object.spec.port}
    - name: service
      apply:
        apiVersion: v1
        kind: Service
        metadata:
          name: ${object.metadata.name}
        spec:
          selector: ${vars.labels}
          ports:
            - port: 80
              targetPort: http
    - wait: ready(actions.deployment)
      message: the Deployment is rolling out
  status:
    available: ${actions.deployment.status.availableReplicas ?? 0}
    url: http://${object.metadata.name}.${object.metadata.namespace}.svc
  conditions:
    - type: Ready
      status: ${result.ok}
      reason: ${result.reason}
      message: ${result.message}
