# A CronTask runs by a schedule, and takes no connections.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: crontask
spec:
  use: [workload]
  watch:
    apiVersion: platform.example.com/v1
    kind: CronTask
  define:
    categories: [platform]
    fields:
      $include: workload.common
      schedule: string | required description="When it runs, in cron format."
      timeZone: string | default=Etc/UTC
  actions:
    - {name: network, include: workload.isolate, with: {allowFrom: []}}
    - {name: pods, include: workload.schedule}
  rollout: # A CronJob is ready before it has run, so a person judges the runs in staging.
    steps:
      - {selector: env=staging, pause: manual}
