# Creates a Deployment for each image of a Release, and switches the Service to it once it is ready.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: blue-green
spec:
  watch:
    apiVersion: apps.example.com/v1
    kind: Release
  define:
    fields:
      image: string | required
      replicas: integer | default=2 minimum=1
      port: integer | default=8080 minimum=1 maximum=65535
      hold: boolean | description="Bring a new image up but send it no traffic."
    statusFields:
      active: string | description="The Deployment that gets the traffic."
  vars:
    name: ${dnsName(object.metadata.name, hash(object.spec.image))}
    labels:
      example.com/deployment: ${vars.name}
    active: ${actions.service.spec.selector["example.com/deployment"]}
  actions:
    - name: deployment
      apply:
        apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: ${vars.name}
        spec:
          replicas: ${object.spec.replicas}
          selector:
            matchLabels: ${vars.labels}
          template:
            metadata:
              labels: ${vars.labels}
            spec:
              containers:
                - name: app
                  image: ${object.spec.image}
                  readinessProbe:
                    tcpSocket:
                      port: ${object.spec.port}
    # Nothing is pruned while this waits, so the old Deployment keeps serving until the switch.
    - wait: vars.active == vars.name || (ready(actions.deployment) && !object.spec.hold)
      message: ${vars.name} is starting or on hold
    - name: service
      apply:
        apiVersion: v1
        kind: Service
        metadata:
          name: ${object.metadata.name}
        spec:
          selector: ${vars.labels}
          ports:
            - port: ${object.spec.port}
  status:
    active: ${vars.active}
