# Posts each new Warning Event to a webhook.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: warning-events
spec:
  watch:
    apiVersion: v1
    kind: Event
    fields:
      type: Warning
  # A failed request records a Warning Event about the Event. Ignore those, or each failure would cause another.
  match: object.involvedObject.kind != "Event"
  related:
    webhook:
      apiVersion: v1
      kind: Secret
      namespace: alerting
      name: webhook
  hooks:
    added:
      - name: forward
        http:
          method: POST
          url: https://alerts.example/events
          headers:
            Authorization: Bearer ${secret(related.webhook, "token")}
          json:
            object: ${pick(object.involvedObject, ["kind", "namespace", "name"])}
            reason: ${object.reason}
            message: ${object.message}
