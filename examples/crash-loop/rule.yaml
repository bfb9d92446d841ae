# Evicts a Pod that has crash-looped for ten minutes, so that its controller creates a new one.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: crash-loop
spec:
  watch:
    apiVersion: v1
    kind: Pod
    namespaceSelector: example.com/evict-crash-loops=true
  match: any(object.metadata.ownerReferences, .controller && .kind in ["ReplicaSet", "StatefulSet", "DaemonSet"])
  vars:
    # A container runs briefly between crashes, so testing only for CrashLoopBackOff would keep resetting the timer.
    crashing: >-
      ${any(concat(object.status.initContainerStatuses, object.status.containerStatuses),
      .restartCount > 0 && .state.terminated.exitCode != 0 && !elapsed(.state.running.startedAt, "2m"))}
    stuck: ${sustained(vars.crashing, "10m")}
  actions:
    - when: vars.stuck
      event:
        type: Warning
        reason: CrashLooping
        message: evicting the Pod after ten minutes of crashes
    - when: vars.stuck
      delete: object
      evict: true
