apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: warning-events
spec:
  steps:
    - name: only a Warning is forwarded
      http:
        POST https://alerts.example/events: {status: 202}
      give:
        Secret alerting/webhook: {stringData: {token: s3cret}}
        Event alerting/pulled:
          involvedObject: &pod {kind: Pod, namespace: alerting, name: web}
          type: Normal
          reason: Pulled
        Event alerting/backoff:
          involvedObject: *pod
          type: Warning
          reason: BackOff
          message: restarting "web"
      requests:
        - POST https://alerts.example/events:
            headers: {Authorization: Bearer s3cret}
            json: {object: *pod, reason: BackOff, message: restarting "web"}

    - name: a repeat is not forwarded
      give:
        Event alerting/backoff: {count: 2}
      requests: []

    - name: nor is it after a restart
      restart: true
      requests: []
