# All the workloads of a namespace that ask for the same kind of backup share one BackupPolicy.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: backup-policy
spec:
  watch:
    - apiVersion: apps/v1
      kind: Deployment
      selector: example.com/backup in (daily, hourly)
    - apiVersion: apps/v1
      kind: StatefulSet
      selector: example.com/backup in (daily, hourly)
  vars:
    frequency: ${object.metadata.labels["example.com/backup"]}
  actions:
    - name: policy
      shared: true
      apply:
        apiVersion: backup.example.com/v1
        kind: BackupPolicy
        metadata:
          name: ${vars.frequency}
        spec:
          schedule: "@${vars.frequency}"
          selector: example.com/backup=${vars.frequency}
