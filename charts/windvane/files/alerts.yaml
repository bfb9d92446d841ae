# The chart replaces INSTANCE with the label matchers that select the metrics of its release. The name of a tenant's
# rule has a slash, and what is wrong with such a rule is for the tenant to see in the Rule's status.
- alert: WindvaneNoLeader
  expr: absent(windvane_leader{INSTANCE} == 1)
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: Windvane has no leader, so no rules are running and objects with its finalizers cannot be deleted.
- alert: WindvaneRuleNotRunning
  expr: |-
    max by (namespace, service, rule, state) (
      windvane_rule_state{INSTANCE,rule!~".+/.+",state!~"Running|Suspended|RollingOut|Halted"}
    ) == 1
  for: 10m
  labels: {severity: warning}
  annotations:
    summary: Rule {{ $labels.rule }} is {{ $labels.state }}. Run `windvane status` for the reason.
- alert: WindvaneRolloutHalted
  expr: max by (namespace, service, rule) (windvane_rule_state{INSTANCE,rule!~".+/.+",state="Halted"}) == 1
  labels: {severity: warning}
  annotations:
    summary: The rollout of rule {{ $labels.rule }} has halted. Run `windvane rollout status {{ $labels.rule }}`.
- alert: WindvaneDeletesHeld
  expr: max by (namespace, service, rule) (windvane_held_deletes{INSTANCE,rule!~".+/.+"}) > 0
  labels: {severity: warning}
  annotations:
    summary: Rule {{ $labels.rule }} holds back {{ $value }} deletes. Undo the change, or run `windvane approve`.
- alert: WindvanePassesFailing
  expr: |-
    sum by (namespace, service, rule) (
      rate(windvane_passes_total{INSTANCE,rule!~".+/.+",result=~"Failed|Conflict"}[15m])
    ) > 0
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: Passes of rule {{ $labels.rule }} keep failing. See the Warning Events on its objects.
- alert: WindvaneObjectsFailing
  expr: max by (namespace, service, rule) (windvane_failing_objects{INSTANCE,rule!~".+/.+"}) > 0
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: >-
      Rule {{ $labels.rule }} fails for {{ $value }} of its objects.
      Run `windvane status {{ $labels.rule }}`.
- alert: WindvaneObjectsStalled
  expr: max by (namespace, service, rule) (windvane_stalled_objects{INSTANCE,rule!~".+/.+"}) > 0
  labels: {severity: warning}
  annotations:
    summary: >-
      Rule {{ $labels.rule }} has waited past its timeout for {{ $value }} of its objects.
      Run `windvane status {{ $labels.rule }}`.
- alert: WindvaneObjectsWaiting
  expr: max by (namespace, service, rule) (windvane_waiting_objects{INSTANCE,rule!~".+/.+"}) > 0
  for: 1h
  labels: {severity: info}
  annotations:
    summary: >-
      Rule {{ $labels.rule }} has had waiting objects for an hour, now {{ $value }}.
      Run `windvane status {{ $labels.rule }}`.
- alert: WindvaneObjectsNotReady
  expr: max by (namespace, service, rule) (windvane_not_ready_objects{INSTANCE,rule!~".+/.+"}) > 0
  for: 1h
  labels: {severity: info}
  annotations:
    summary: >-
      Rule {{ $labels.rule }} has had objects that are not ready for an hour, now {{ $value }}.
      Run `windvane status {{ $labels.rule }}`.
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
