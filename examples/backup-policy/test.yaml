apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: backup-policy
spec:
  steps:
    - name: the first workload brings the policy
      give:
        Deployment backup-shop/web: &workload
          metadata: {labels: {example.com/backup: daily}}
          spec:
            selector: {matchLabels: {app: shop}}
            template:
              metadata: {labels: {app: shop}}
              spec: {containers: [{name: app, image: app}]}
      expect:
        BackupPolicy backup-shop/daily:
          metadata: {ownerReferences: (absent)}
          spec: {schedule: "@daily"}

    - name: others share it
      give:
        StatefulSet backup-shop/db: *workload
        Deployment backup-shop/api: *workload
      expect:
        BackupPolicy backup-shop/daily: (unchanged)

    - name: it outlives the workload that brought it
      restart: true
      delete: [Deployment backup-shop/web]
      expect:
        BackupPolicy backup-shop/daily: (unchanged)

    - name: its drift is still repaired
      give:
        BackupPolicy backup-shop/daily: {spec: {schedule: "@yearly"}}
      expect:
        BackupPolicy backup-shop/daily: {spec: {schedule: "@daily"}}

    - name: one workload moves to another policy
      give:
        StatefulSet backup-shop/db: {metadata: {labels: {example.com/backup: hourly}}}
      expect:
        BackupPolicy backup-shop/hourly: (present)
        BackupPolicy backup-shop/daily: (unchanged)

    - name: a policy goes with its last workload
      delete: [Deployment backup-shop/api]
      expect:
        BackupPolicy backup-shop/daily: (absent)
        BackupPolicy backup-shop/hourly: (unchanged)

    - name: also while the engine is down
      restart: true
      delete: [StatefulSet backup-shop/db]
      expect:
        BackupPolicy backup-shop/hourly: (absent)
