# Cases for `promtool test rules`. alerts.yaml is what the chart renders for the release wv in the namespace ops.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy instance, beside a broken one and a tenant's broken rule
    interval: 1m
    input_series:
      - {series: 'windvane_leader{namespace="ops",service="wv-windvane",pod="a"}', values: 1x120}
      - {series: 'windvane_leader{namespace="ops",service="wv-windvane",pod="b"}', values: 0x120}
      - {series: 'windvane_queue_depth{namespace="ops",service="wv-windvane",pod="b",rule="site"}', values: 500x120}
      - {series: 'windvane_rule_state{namespace="ops",service="wv-windvane",rule="a",state="Running"}', values: 1x120}
      - {series: 'windvane_rule_state{namespace="ops",service="wv-windvane",rule="b",state="Suspended"}', values: 1x120}
      - {series: 'windvane_rule_state{namespace="ops",service="wv-windvane",rule="c",state="RollingOut"}', values: 1x120}
      - {series: 'windvane_passes_total{namespace="ops",service="wv-windvane",rule="a",result="Waiting"}', values: 0+5x120}
      - {series: 'windvane_waiting_objects{namespace="ops",service="wv-windvane",rule="a"}', values: 0x100 3x20}
      - {series: 'windvane_not_ready_objects{namespace="ops",service="wv-windvane",rule="a"}', values: 0x100 3x20}
      - {series: 'windvane_stalled_objects{namespace="ops",service="wv-windvane",rule="a"}', values: 0x120}
      - {series: 'windvane_failing_objects{namespace="ops",service="wv-windvane",rule="a"}', values: 0x120}
      - {series: 'windvane_held_deletes{namespace="ops",service="wv-windvane",rule="a"}', values: 0x120}
      - {series: 'windvane_hooks_dropped_total{namespace="ops",service="wv-windvane",rule="a"}', values: 2x120}
      - {series: 'windvane_stalled_objects{namespace="ops",service="other-windvane",rule="a"}', values: 1x120}
      - {series: 'windvane_stalled_objects{namespace="ops",service="wv-windvane",rule="shop/a"}', values: 1x120}
      - {series: 'windvane_rule_state{namespace="ops",service="wv-windvane",rule="shop/b",state="Invalid"}', values: 1x120}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 2h, exp_samples: []}

  - name: only a standby is left
    interval: 1m
    input_series:
      - {series: 'windvane_leader{namespace="ops",service="wv-windvane",pod="a"}', values: 1x9 stale}
      - {series: 'windvane_leader{namespace="ops",service="wv-windvane",pod="b"}', values: 0x30}
      - {series: 'windvane_leader{namespace="ops",service="other-windvane",pod="c"}', values: 1x30}
    alert_rule_test:
      - {alertname: WindvaneNoLeader, eval_time: 14m}
      - alertname: WindvaneNoLeader
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Windvane has no leader, so no rules are running and objects with its finalizers cannot be deleted.

  - name: rules in bad states, on both replicas
    interval: 1m
    input_series:
      - {series: 'windvane_rule_state{namespace="ops",service="wv-windvane",pod="a",rule="site",state="Invalid"}', values: 1x20}
      - {series: 'windvane_rule_state{namespace="ops",service="wv-windvane",pod="b",rule="site",state="Invalid"}', values: 1x20}
      - {series: 'windvane_rule_state{namespace="ops",service="wv-windvane",pod="a",rule="app",state="Halted"}', values: 1x20}
    alert_rule_test:
      - {alertname: WindvaneRuleNotRunning, eval_time: 9m}
      - alertname: WindvaneRuleNotRunning
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, service: wv-windvane, rule: site, state: Invalid}
            exp_annotations:
              summary: Rule site is Invalid. Run `windvane status` for the reason.
      - alertname: WindvaneRolloutHalted
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ops, service: wv-windvane, rule: app}
            exp_annotations:
              summary: The rollout of rule app has halted. Run `windvane rollout status app`.

  - name: a rule in every kind of trouble
    interval: 1m
    input_series:
      - {series: 'windvane_leader{namespace="ops",service="wv-windvane",pod="a"}', values: 1x90}
      - {series: 'windvane_queue_depth{namespace="ops",service="wv-windvane",pod="a",rule="site"}', values: 101x90}
      - {series: 'windvane_held_deletes{namespace="ops",service="wv-windvane",rule="site"}', values: 300x90}
      - {series: 'windvane_failing_objects{namespace="ops",service="wv-windvane",rule="site"}', values: 2x90}
      - {series: 'windvane_stalled_objects{namespace="ops",service="wv-windvane",rule="site"}', values: 10x90}
      - {series: 'windvane_waiting_objects{namespace="ops",service="wv-windvane",rule="site"}', values: 4x90}
      - {series: 'windvane_not_ready_objects{namespace="ops",service="wv-windvane",rule="site"}', values: 7x90}
      - {series: 'windvane_passes_total{namespace="ops",service="wv-windvane",rule="site",result="Failed"}', values: 0+1x90}
      - {series: 'windvane_hooks_dropped_total{namespace="ops",service="wv-windvane",rule="site"}', values: 0 0 1x88}
    alert_rule_test:
      - alertname: WindvaneDeletesHeld
        eval_time: 1m
        exp_alerts:
          - exp_labels: &site {severity: warning, namespace: ops, service: wv-windvane, rule: site}
            exp_annotations:
              summary: Rule site holds back 300 deletes. Undo the change, or run `windvane approve`.
      - alertname: WindvaneHooksDropped
        eval_time: 3m
        exp_alerts:
          - exp_labels: *site
            exp_annotations:
              summary: Rule site has missed events that could not be replayed for its hooks.
      - {alertname: WindvaneHooksDropped, eval_time: 15m}
      - alertname: WindvaneObjectsStalled
        eval_time: 1m
        exp_alerts:
          - exp_labels: *site
            exp_annotations:
              summary: Rule site has waited past its timeout for 10 of its objects. Run `windvane status site`.
      - {alertname: WindvaneObjectsWaiting, eval_time: 59m}
      - alertname: WindvaneObjectsWaiting
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: info, namespace: ops, service: wv-windvane, rule: site}
            exp_annotations:
              summary: Rule site has had waiting objects for an hour, now 4. Run `windvane status site`.
      - {alertname: WindvaneObjectsNotReady, eval_time: 59m}
      - alertname: WindvaneObjectsNotReady
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: info, namespace: ops, service: wv-windvane, rule: site}
            exp_annotations:
              summary: Rule site has had objects that are not ready for an hour, now 7. Run `windvane status site`.
      - {alertname: WindvaneQueueBacklog, eval_time: 14m}
      - alertname: WindvaneQueueBacklog
        eval_time: 16m
        exp_alerts:
          - exp_labels: *site
            exp_annotations:
              summary: Over 100 objects of rule site have been queued for 15 minutes.
      - {alertname: WindvaneObjectsFailing, eval_time: 29m}
      - alertname: WindvaneObjectsFailing
        eval_time: 31m
        exp_alerts:
          - exp_labels: *site
            exp_annotations:
              summary: Rule site fails for 2 of its objects. Run `windvane status site`.
      - {alertname: WindvanePassesFailing, eval_time: 29m}
      - alertname: WindvanePassesFailing
        eval_time: 32m
        exp_alerts:
          - exp_labels: *site
            exp_annotations:
              summary: Passes of rule site keep failing. See the Warning Events on its objects.
