# Creates the database of a Backend, then runs a migration Job for each new image, and then updates the Deployment.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: migration
spec:
  watch:
    apiVersion: apps.example.com/v1
    kind: Backend
  define:
    fields:
      image: string | required
  vars:
    labels:
      example.com/backend: ${dnsName(object.metadata.name)}
    credentials: ${dnsName(object.metadata.name, "db")}
    container:
      name: app
      image: ${object.spec.image}
      envFrom:
        - secretRef:
            name: ${vars.credentials}
  actions:
    - name: database
      reclaim: keep
      apply:
        apiVersion: db.example.com/v1
        kind: Database
        metadata:
          name: ${object.metadata.name}
        spec:
          credentialsSecret: ${vars.credentials}
    - wait: ready(actions.database)
      message: the database is starting
    - name: migration
      key: ${object.spec.image}
      create:
        apiVersion: batch/v1
        kind: Job
        metadata:
          name: ${dnsName(object.metadata.name, "migrate")}
        spec:
          template:
            spec:
              restartPolicy: Never
              containers:
                - '${merge(vars.container, {args: ["migrate"]})}'
    - when: failed(actions.migration)
      fail: the migration to ${object.spec.image} failed; delete its Job to try again
    - wait: ready(actions.migration)
      message: the migration is running
    - name: app
      apply:
        apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: ${object.metadata.name}
        spec:
          selector:
            matchLabels: ${vars.labels}
          template:
            metadata:
              labels: ${vars.labels}
            spec:
              containers:
                - ${vars.container}
