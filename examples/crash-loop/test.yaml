apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: crash-loop
spec:
  steps:
    - name: a ReplicaSet
      give:
        Namespace crashes: {metadata: {labels: {example.com/evict-crash-loops: "true"}}}
        ReplicaSet crashes/web:
          spec:
            replicas: 2
            selector: {matchLabels: {app: web}}
            template:
              metadata: {labels: {app: web}}
              spec: &pod {containers: [{name: web, image: "web:1"}]}

    - name: three Pods crash
      give:
        Pod crashes/stuck: &owned
          metadata:
            labels: {app: web}
            ownerReferences:
              - apiVersion: apps/v1
                kind: ReplicaSet
                name: web
                controller: true
                uid: ${objects["ReplicaSet crashes/web"].metadata.uid}
          spec: *pod
          status: &crashing
            containerStatuses: [{name: web, restartCount: 3, state: {waiting: {reason: CrashLoopBackOff}}}]
        Pod crashes/recovers: *owned
        Pod crashes/bare: {spec: *pod, status: *crashing}

    - name: five minutes later, two run again
      advance: 5m
      give:
        Pod crashes/stuck: &running
          status:
            containerStatuses: [{name: web, restartCount: 4, state: {running: {startedAt: "${now()}"}}}]
        Pod crashes/recovers: *running
      events: []

    - name: one of them crashes again
      advance: 30s
      give:
        Pod crashes/stuck: {status: *crashing}

    - name: after ten minutes it is evicted
      advance: 5m
      events: [{object: Pod crashes/stuck, type: Warning, reason: CrashLooping}]
      expect:
        Pod crashes/stuck: (absent)
        Pod crashes/recovers: (unchanged)
        Pod crashes/bare: (unchanged)
