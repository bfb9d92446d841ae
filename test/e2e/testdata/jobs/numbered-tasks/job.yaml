# Numbered Pods run once each, a few at a time. Answers Metacontroller's examples/indexedjob.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: numbered-tasks
spec:
  watch: {apiVersion: jobs.example.com/v1, kind: Batch}
  define:
    fields:
      tasks: integer | required minimum=1 maximum=100
      atOnce: integer | default=1 minimum=1
  vars:
    # ready() is also true of a Pod that is running, so this reads the phase.
    done: ${count(actions.tasks, .status.phase == "Succeeded")}
  actions:
    - name: tasks
      forEach: 1..min(object.spec.tasks, vars.done + object.spec.atOnce)
      reclaim: withParent
      create:
        apiVersion: v1
        kind: Pod
        metadata:
          name: ${object.metadata.name}-${item}
        spec:
          restartPolicy: OnFailure
          containers:
            - {name: task, image: "task:1", args: ["${item}"]}
  status:
    done: ${vars.done}
---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: numbered-tasks
spec:
  steps:
    - give:
        Batch tasks/render: {spec: {tasks: 3, atOnce: 2}}
      expect:
        Pod tasks/render-2: {spec: {containers: [args: ["2"]]}}
        Pod tasks/render-3: (absent)
    - give:
        Pod tasks/render-2: &succeeded {status: {phase: Succeeded}}
      expect:
        Pod tasks/render-3: (present)
    - give:
        Pod tasks/render-1: *succeeded
        Pod tasks/render-3: *succeeded
      expect:
        Batch tasks/render: {status: {done: 3}}
        Pod tasks/render-4: (absent)
