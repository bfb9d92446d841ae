apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: reloader-rerun
spec:
  steps:
    - name: nothing runs on first sight
      give:
        ConfigMap rerun/input: {data: {a: "1"}}
        Job rerun/import:
          metadata: &optedIn
            labels: {example.com/rerun: "true"}
            annotations: {reloader.stakater.com/auto: "true"}
          spec: &job
            template:
              metadata: {labels: {app: batch}}
              spec:
                restartPolicy: Never
                containers: [{name: main, image: "batch:1", envFrom: [configMapRef: {name: input}]}]
        Job rerun/migration:
          metadata: {annotations: {reloader.stakater.com/auto: "true"}}
          spec: *job
          status: &complete
            startTime: "2020-01-01T00:00:00Z"
            completionTime: "2020-01-01T00:01:00Z"
            succeeded: 1
            conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]
        CronJob rerun/report:
          metadata: *optedIn
          spec: {schedule: "0 0 29 2 *", jobTemplate: {metadata: {labels: {team: a}}, spec: *job}}
        CronJob rerun/paused:
          metadata: *optedIn
          spec: {schedule: "0 0 29 2 *", suspend: true, jobTemplate: {spec: *job}}
        CronJob rerun/busy:
          metadata: *optedIn
          spec: {schedule: "0 0 29 2 *", jobTemplate: {spec: *job}}
          status: {active: [{name: busy-1}]}
      expect:
        CronJob rerun/report: {metadata: {annotations: {example.com/config-hashes: (present)}}}
        Job rerun/report-rerun: (absent)

    - name: a change runs only the CronJob that is idle
      give:
        ConfigMap rerun/input: {data: {a: "2"}}
      expect:
        Job rerun/report-rerun:
          metadata: {labels: {team: a}}
          spec: &copied {template: {metadata: {labels: {app: batch}}, spec: {containers: [image: "batch:1"]}}}
        Job rerun/paused-rerun: (absent)
        Job rerun/busy-rerun: (absent)
        Job rerun/import-rerun: (absent)
        Job rerun/migration-rerun: (absent)
        Job rerun/migration: (unchanged)

    - name: the others run once they are idle, and the original Job stays
      give:
        Job rerun/import: {status: *complete}
        CronJob rerun/paused: {spec: {suspend: false}}
        CronJob rerun/busy: {status: {active: null}}
      expect:
        Job rerun/import: {metadata: {uid: (unchanged)}}
        Job rerun/import-rerun: {spec: *copied}
        Job rerun/paused-rerun: (present)
        Job rerun/busy-rerun: (present)

    - name: a change does not interrupt a run
      give:
        ConfigMap rerun/input: {data: {a: "3"}}
      expect:
        CronJob rerun/report: {metadata: {annotations: {example.com/reloaded-for: (changed)}}}
        Job rerun/report-rerun: (unchanged)

    - name: one more run follows it
      give:
        Job rerun/report-rerun: {status: *complete}
      expect:
        Job rerun/report-rerun: {metadata: {uid: (changed)}, spec: *copied}

    - name: a deleted run is not repeated
      delete: [Job rerun/report-rerun]
      restart: true
      expect:
        Job rerun/report-rerun: (absent)

    - name: a copy of a marked CronJob does not run
      give:
        CronJob rerun/copy:
          metadata:
            labels: ${objects["CronJob rerun/report"].metadata.labels}
            annotations: ${objects["CronJob rerun/report"].metadata.annotations}
          spec: {schedule: "0 0 29 2 *", jobTemplate: {spec: *job}}
      expect:
        Job rerun/copy-rerun: (absent)

    - name: a change back to earlier data runs too
      give:
        ConfigMap rerun/input: {data: {a: "2"}}
      expect:
        Job rerun/report-rerun: (present)
        Job rerun/copy-rerun: (present)
