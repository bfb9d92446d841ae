# The chart replaces INSTANCE with the label matchers that select the metrics of its release.
- alert: WindvaneNoLeader
  expr: absent(windvane_leader{INSTANCE} == 1)
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: Windvane has no leader, so no rules are running and objects with its finalizers cannot be deleted.
- alert: WindvaneRuleNotRunning
  expr: max by (namespace, service, rule, state) (windvane_rule_state{INSTANCE,state!~"Running|Suspended"}) == 1
  for: 10m
  labels: {severity: warning}
  annotations:
    summary: Rule {{ $labels.rule }} is {{ $labels.state }}. Run `windvane status` for the reason.
- alert: WindvaneDeletesHeld
  expr: max by (namespace, service, rule) (windvane_held_deletes{INSTANCE}) > 0
  labels: {severity: warning}
  annotations:
    summary: Rule {{ $labels.rule }} holds back {{ $value }} deletes. Undo the change, or run `windvane approve`.
- alert: WindvanePassesFailing
  expr: sum by (namespace, service, rule) (rate(windvane_passes_total{INSTANCE,result=~"(?i)failed|conflict"}[15m])) > 0
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: Passes of rule {{ $labels.rule }} keep failing. See the Warning Events on its objects.
- alert: WindvaneObjectsFailing
  expr: max by (namespace, service, rule) (windvane_failing_objects{INSTANCE}) > 0
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: Rule {{ $labels.rule }} fails for {{ $value }} of its objects. Run `windvane status` for an example.
- alert: WindvaneQueueBacklog
  expr: |-
    max by (namespace, service, rule) (
      windvane_queue_depth{INSTANCE} and on (pod) windvane_leader{INSTANCE} == 1
    ) > 100
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: Over 100 objects of rule {{ $labels.rule }} have been queued for 15 minutes.
- alert: WindvaneHooksDropped
  expr: sum by (namespace, service, rule) (increase(windvane_hooks_dropped_total{INSTANCE}[10m])) > 0
  labels: {severity: warning}
  annotations:
    summary: Rule {{ $labels.rule }} has missed events that could not be replayed for its hooks.
