# The chart replaces INSTANCE with the matchers of its release.
- alert: WindvaneNoLeader
  expr: absent(windvane_leader{INSTANCE} == 1)
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: No replica of Windvane runs the rules, so objects with its finalizers cannot go.
- alert: WindvaneRuleNotRunning
  expr: max by (namespace, service, rule, state) (windvane_rule_state{INSTANCE,state!~"Running|Suspended"}) == 1
  for: 10m
  labels: {severity: warning}
  annotations:
    summary: Rule {{ $labels.rule }} is {{ $labels.state }}. `windvane status` says why.
- alert: WindvanePassesFailing
  expr: sum by (namespace, service, rule) (rate(windvane_passes_total{INSTANCE,result=~"(?i)failed|conflict"}[15m])) > 0
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: Passes of rule {{ $labels.rule }} keep failing. Warning Events name the objects.
- alert: WindvaneObjectsFailing
  expr: max by (namespace, service, rule) (windvane_failing_objects{INSTANCE}) > 0
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: Rule {{ $labels.rule }} fails for {{ $value }} of its objects. `windvane status` names one.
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
    summary: Rule {{ $labels.rule }} has lost events, as the backlog of its hooks was full.
