# Runs a Job or a CronJob once more for each change that rule.yaml marks on it.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: reloader-rerun
spec:
  watch:
    - {apiVersion: batch/v1, kind: Job, selector: example.com/rerun=true}
    - {apiVersion: batch/v1, kind: CronJob, selector: example.com/rerun=true}
  related:
    lastRun: {apiVersion: batch/v1, kind: Job, name: "${vars.name}", optional: true}
  vars:
    name: ${dnsName(object.metadata.name, "rerun")}
    change: ${object.metadata.annotations["example.com/reloaded-for"]}
    marked: ${vars.change startsWith object.metadata.uid}
    job: ${object.spec.jobTemplate ?? object}
    idle: >-
      ${object.kind == "Job" ? ready(object) || failed(object) : !object.spec.suspend && len(object.status.active) == 0}
    # The API server gives each Job a selector, and these labels, of its own.
    generated:
      [controller-uid, job-name, batch.kubernetes.io/controller-uid, batch.kubernetes.io/job-name]
  actions:
    - when: vars.marked
      wait: vars.idle && (related.lastRun == nil || ready(related.lastRun) || failed(related.lastRun))
      message: another run has not ended, or the CronJob is suspended
    - name: run
      when: vars.marked
      once: true
      key: ${vars.change}
      reclaim: withParent
      create:
        apiVersion: batch/v1
        kind: Job
        metadata:
          name: ${vars.name}
          labels: '${merge(object.spec.jobTemplate.metadata.labels, {"example.com/rerun": "false"})}'
          annotations: ${object.spec.jobTemplate.metadata.annotations}
        spec: >-
          ${merge(omit(vars.job.spec, "selector", "manualSelector"),
          {template: {metadata: {labels: fromPairs(map(vars.generated, [#, nil]))}}})}
