# A Worker runs all the time, and takes no connections.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: worker
spec:
  use: [workload]
  watch:
    apiVersion: platform.example.com/v1
    kind: Worker
  define:
    categories: [platform]
    fields:
      $include: [workload.common, workload.scaling]
  actions:
    - {name: network, include: workload.isolate, with: {allowFrom: []}}
    - {name: pods, include: workload.deploy, with: {http: null}}
  conditions:
    - type: Ready
      status: ${result.ok && ready(actions.pods.deployment)}
      message: ${result.message}
  rollout:
    steps:
      - {selector: env=staging, pause: 30m}
