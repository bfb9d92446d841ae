# A Grafana dashboard. The chart turns it into JSON.
title: Windvane
uid: windvane
schemaVersion: 39
refresh: 30s
time: {from: now-3h, to: now}
templating:
  list:
    - {name: datasource, type: datasource, query: prometheus}
    - name: namespace
      type: query
      datasource: &datasource {type: prometheus, uid: "${datasource}"}
      refresh: 2
      query: label_values(windvane_leader, namespace)
    - name: service
      type: query
      datasource: *datasource
      refresh: 2
      query: label_values(windvane_leader{namespace="$namespace"}, service)
panels:
  - title: Rules by state
    <<: &graph {type: timeseries, datasource: *datasource}
    gridPos: {x: 0, "y": 0, w: 12, h: 8}
    targets:
      - expr: count by (state) (max by (rule, state) (windvane_rule_state{namespace="$namespace",service="$service"}))
        legendFormat: "{{state}}"
  - title: Leader
    <<: *graph
    gridPos: {x: 12, "y": 0, w: 12, h: 8}
    targets:
      - expr: windvane_leader{namespace="$namespace",service="$service"}
        legendFormat: "{{pod}}"
  - title: Passes
    <<: *graph
    gridPos: {x: 0, "y": 8, w: 12, h: 8}
    fieldConfig: {defaults: {unit: ops}}
    targets:
      - expr: sum by (rule, result) (rate(windvane_passes_total{namespace="$namespace",service="$service"}[$__rate_interval]))
        legendFormat: "{{rule}} {{result}}"
  - title: Pass duration, 99th percentile
    <<: *graph
    gridPos: {x: 12, "y": 8, w: 12, h: 8}
    fieldConfig: {defaults: {unit: s}}
    targets:
      - expr: histogram_quantile(0.99, sum by (rule, le) (rate(windvane_pass_duration_seconds_bucket{namespace="$namespace",service="$service"}[$__rate_interval])))
        legendFormat: "{{rule}}"
  - title: Writes
    <<: *graph
    gridPos: {x: 0, "y": 16, w: 12, h: 8}
    fieldConfig: {defaults: {unit: ops}}
    targets:
      - expr: sum by (rule, verb) (rate(windvane_writes_total{namespace="$namespace",service="$service"}[$__rate_interval]))
        legendFormat: "{{rule}} {{verb}}"
  - title: Queue depth
    <<: *graph
    gridPos: {x: 12, "y": 16, w: 12, h: 8}
    targets:
      - expr: max by (rule) (windvane_queue_depth{namespace="$namespace",service="$service"} and on (pod) windvane_leader{namespace="$namespace",service="$service"} == 1)
        legendFormat: "{{rule}}"
  - title: Matching and failing objects
    <<: *graph
    gridPos: {x: 0, "y": 24, w: 12, h: 8}
    targets:
      - expr: max by (rule) (windvane_objects{namespace="$namespace",service="$service"})
        legendFormat: "{{rule}}"
      - expr: max by (rule) (windvane_failing_objects{namespace="$namespace",service="$service"})
        legendFormat: "{{rule}} failing"
        refId: failing
  - title: Cached objects
    <<: *graph
    gridPos: {x: 12, "y": 24, w: 12, h: 8}
    targets:
      - expr: max by (resource) (windvane_cache_objects{namespace="$namespace",service="$service"})
        legendFormat: "{{resource}}"
  - title: Waiting, stalled and not ready objects
    <<: *graph
    gridPos: {x: 0, "y": 32, w: 12, h: 8}
    targets:
      - expr: max by (rule) (windvane_waiting_objects{namespace="$namespace",service="$service"})
        legendFormat: "{{rule}} waiting"
      - expr: max by (rule) (windvane_stalled_objects{namespace="$namespace",service="$service"})
        legendFormat: "{{rule}} stalled"
        refId: stalled
      - expr: max by (rule) (windvane_not_ready_objects{namespace="$namespace",service="$service"})
        legendFormat: "{{rule}} not ready"
        refId: notReady
  - title: Held deletes
    <<: *graph
    gridPos: {x: 12, "y": 32, w: 12, h: 8}
    targets:
      - expr: max by (rule) (windvane_held_deletes{namespace="$namespace",service="$service"})
        legendFormat: "{{rule}}"
  - title: Memory
    <<: *graph
    gridPos: {x: 0, "y": 40, w: 12, h: 8}
    fieldConfig: {defaults: {unit: bytes}}
    targets:
      - expr: process_resident_memory_bytes{namespace="$namespace",service="$service"}
        legendFormat: "{{pod}}"
  - title: CPU
    <<: *graph
    gridPos: {x: 12, "y": 40, w: 12, h: 8}
    targets:
      - expr: rate(process_cpu_seconds_total{namespace="$namespace",service="$service"}[$__rate_interval])
        legendFormat: "{{pod}}"
