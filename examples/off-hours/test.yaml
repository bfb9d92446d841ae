apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: off-hours
spec:
  now: 2030-01-04T18:00:00+01:00 # a Friday
  steps:
    - name: by day nothing changes
      give:
        Deployment off-hours/web: &workload
          metadata: {labels: {example.com/off-hours: "true"}}
          spec:
            replicas: 3
            selector: {matchLabels: {app: web}}
            template:
              metadata: {labels: {app: web}}
              spec: {containers: [{name: web, image: "web:1"}]}
        Deployment off-hours/needed: *workload
      expect:
        Deployment off-hours/web: {spec: {replicas: 3}}

    - name: Friday evening
      advance: 1h
      expect:
        Deployment off-hours/web: {spec: {replicas: 0}}
        Deployment off-hours/needed: {spec: {replicas: 0}}

    - name: an edit that replaces the labels loses nothing
      give:
        Deployment off-hours/web: {metadata: {labels: null}}
      expect:
        Deployment off-hours/web: {spec: {replicas: 3}}

    - name: with its label back, it sleeps again
      give:
        Deployment off-hours/web: {metadata: {labels: {example.com/off-hours: "true"}}}
      expect:
        Deployment off-hours/web: {spec: {replicas: 0}}

    - name: on Saturday, taking the label off wakes one up
      advance: 1d
      give:
        Deployment off-hours/needed: {metadata: {labels: {example.com/off-hours: null}}}
      expect:
        Deployment off-hours/web: (unchanged)
        Deployment off-hours/needed: {spec: {replicas: 3}}

    - name: Monday morning, after a restart
      restart: true
      advance: 36h
      expect:
        Deployment off-hours/web: {spec: {replicas: 3}}
