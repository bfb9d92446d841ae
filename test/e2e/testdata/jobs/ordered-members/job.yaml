# Pods start one by one, and stop from the last to the first. Answers Metacontroller's examples/catset, without its
# volumes and rolling update.
#
# It needs a trick. The items of a forEach do not wait for one another, and are reclaimed together. So the rule works
# out how many members to render, and the finalizer deletes the last one itself. A look-up is sorted by name, so this
# holds for up to nine members.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: ordered-members
spec:
  watch: {apiVersion: jobs.example.com/v1, kind: Quorum}
  define:
    fields:
      members: integer | required minimum=0 maximum=9
  related:
    pods: {apiVersion: v1, kind: Pod, ownedBy: object}
  vars:
    readyInOrder: ${findIndex(related.pods, !ready(#)) ?? len(related.pods)}
    # One more than are ready, or one fewer than exist. A Pod that is terminating still exists.
    size: >-
      ${object.spec.members < len(related.pods) ? len(related.pods) - 1 :
      max(len(related.pods), min(object.spec.members, vars.readyInOrder + 1))}
  actions:
    - name: members
      forEach: 1..vars.size
      create:
        apiVersion: v1
        kind: Pod
        metadata:
          name: ${object.metadata.name}-${item}
        spec:
          containers: [{name: member, image: "member:1"}]
  finalizer:
    actions:
      - delete: last(related.pods)
      - wait: len(related.pods) == 0
---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: ordered-members
spec:
  steps:
    - give:
        Quorum members/etcd: {spec: {members: 3}}
      expect:
        Pod members/etcd-1: (present)
        Pod members/etcd-2: (absent)
    - give:
        Pod members/etcd-1: &ready {status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
      expect:
        Pod members/etcd-2: (present)
        Pod members/etcd-3: (absent)
    - give:
        Pod members/etcd-2: {<<: *ready, metadata: &slow {finalizers: [example.com/slow]}}
      expect:
        Pod members/etcd-3: (present)
    - name: scaling down waits for the last member
      give:
        Pod members/etcd-3: {metadata: *slow}
        Quorum members/etcd: {spec: {members: 1}}
      expect:
        Pod members/etcd-3: &terminating {metadata: {deletionTimestamp: (present)}}
        Pod members/etcd-2: (unchanged)
    - name: so does a delete
      delete: [Quorum members/etcd]
      give:
        Pod members/etcd-3: &gone {metadata: {finalizers: null}}
      expect:
        Pod members/etcd-2: *terminating
        Pod members/etcd-1: (unchanged)
    - give:
        Pod members/etcd-2: *gone
      expect:
        Pod members/etcd-1: (absent)
        Quorum members/etcd: (absent)
