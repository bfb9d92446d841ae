# A Deployment whose Pod keeps restarting is scaled to zero, with the reason. Answers Kyverno's
# other/scale-deployment-zero.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: stop-crashing
spec:
  watch: {apiVersion: apps/v1, kind: Deployment}
  related:
    replicaSets: {apiVersion: apps/v1, kind: ReplicaSet, ownedBy: object}
    crashing:
      apiVersion: v1
      kind: Pod
      ownedBy: related.replicaSets
      where: any(item.status.containerStatuses, .restartCount >= 3)
  actions:
    - name: stop
      when: len(related.crashing) > 0
      patch:
        metadata:
          annotations:
            example.com/stopped-for: ${related.crashing[0].metadata.name}
        spec: {replicas: 0}
---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: stop-crashing
spec:
  steps:
    - give:
        Deployment crashes/web:
          spec: &workload
            replicas: 2
            selector: {matchLabels: {app: web}}
            template: {metadata: {labels: {app: web}}, spec: &pod {containers: [{name: a, image: a}]}}
        Deployment crashes/other: {spec: *workload}
        ReplicaSet crashes/web-1:
          metadata:
            ownerReferences:
              - apiVersion: apps/v1
                kind: Deployment
                name: web
                uid: ${objects["Deployment crashes/web"].metadata.uid}
          spec: *workload
        Pod crashes/web-1-a:
          metadata:
            ownerReferences:
              - apiVersion: apps/v1
                kind: ReplicaSet
                name: web-1
                uid: ${objects["ReplicaSet crashes/web-1"].metadata.uid}
          spec: *pod
          status: {containerStatuses: [{name: a, restartCount: 2}]}
      expect:
        Deployment crashes/web: {spec: {replicas: 2}}
    - give:
        Pod crashes/web-1-a: {status: {containerStatuses: [{name: a, restartCount: 3}]}}
      expect:
        Deployment crashes/web: {metadata: {annotations: {example.com/stopped-for: web-1-a}}, spec: {replicas: 0}}
        Deployment crashes/other: (unchanged)
    - name: it stays stopped when the Pod has gone
      delete: [Pod crashes/web-1-a]
      expect:
        Deployment crashes/web: (unchanged)
