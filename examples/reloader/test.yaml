apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: reloader
spec:
  steps:
    - name: no restart on first sight
      give:
        ConfigMap reload/env: {data: {a: "1"}}
        ConfigMap reload/files: {metadata: {annotations: {reloader.stakater.com/match: "true"}}, data: {a: "1"}}
        ConfigMap reload/noisy: {metadata: {annotations: {reloader.stakater.com/ignore: "true"}}}
        Secret reload/init: {stringData: {a: "1"}}
        Secret reload/projected: {stringData: {a: "1"}}
        Secret reload/named: {stringData: {a: "1"}}
        Deployment reload/web:
          metadata: {annotations: {reloader.stakater.com/auto: "true"}}
          spec: &workload
            selector: {matchLabels: {app: web}}
            template:
              metadata: {labels: {app: web}}
              spec:
                initContainers:
                  - {name: init, image: "web:1", envFrom: [secretRef: {name: init}]}
                containers:
                  - name: web
                    image: web:1
                    env: [{name: A, valueFrom: {configMapKeyRef: {name: env, key: a}}}, {name: B, value: b}]
                volumes:
                  - {name: files, configMap: {name: files}}
                  - {name: noisy, configMap: {name: noisy}}
                  - {name: all, projected: {sources: [secret: {name: projected}]}}
        Deployment reload/plain: {spec: *workload}
        StatefulSet reload/picky:
          metadata: {annotations: {reloader.stakater.com/search: "true"}}
          spec: *workload
        DaemonSet reload/agent:
          metadata: {annotations: {secret.reloader.stakater.com/reload: "other, named"}}
          spec: *workload
      expect:
        Deployment reload/web:
          metadata: {annotations: {example.com/config-hashes: (present)}}
          spec: {template: {metadata: {annotations: (absent)}}}

    - name: env
      give:
        ConfigMap reload/env: {data: {a: "2"}}
      expect:
        Deployment reload/web: &restarted {spec: {template: (changed)}}
        Deployment reload/plain: (unchanged)
        DaemonSet reload/agent: (unchanged)
        StatefulSet reload/picky: (unchanged)

    - name: a volume, which is also marked for search
      give:
        ConfigMap reload/files: {data: {a: "2"}}
      expect:
        StatefulSet reload/picky: *restarted
        Deployment reload/web: *restarted

    - name: envFrom of an init container
      give:
        Secret reload/init: {stringData: {a: "2"}}
      expect:
        Deployment reload/web: *restarted

    - name: a projected volume, while the engine is down
      restart: true
      give:
        Secret reload/projected: {stringData: {a: "2"}}
      expect:
        Deployment reload/web: *restarted

    - name: a Secret that is listed by name
      give:
        Secret reload/named: {stringData: {a: "2"}}
      expect:
        DaemonSet reload/agent: *restarted
        Deployment reload/web: (unchanged)

    - name: no restart for labels, an ignored source or a deleted one
      give:
        ConfigMap reload/env: {metadata: {labels: {new: label}}}
        ConfigMap reload/noisy: {data: {a: "2"}}
      delete: [ConfigMap reload/files]
      expect:
        Deployment reload/web: (unchanged)

    - name: the deleted source comes back with other data
      give:
        ConfigMap reload/files: {data: {a: "3"}}
      expect:
        Deployment reload/web: *restarted

    - name: more workloads, with annotations on the Pod template, a pattern, an exclusion and a pause
      give:
        ConfigMap reload/team-a: {data: {a: "1"}}
        ConfigMap reload/team-b: {data: {a: "1"}}
        ConfigMap reload/my-team-c: {data: {a: "1"}}
        Deployment reload/inner:
          spec:
            selector: {matchLabels: {app: web}}
            template:
              metadata: {labels: {app: web}, annotations: {reloader.stakater.com/auto: "true"}}
              spec: {containers: [{name: web, image: "web:1", envFrom: [configMapRef: {name: team-a}]}]}
        Deployment reload/teams:
          metadata:
            annotations:
              configmap.reloader.stakater.com/reload: team-.*
              configmaps.exclude.reloader.stakater.com/reload: team-b
          spec: *workload
        Deployment reload/patient:
          metadata:
            annotations:
              reloader.stakater.com/auto: "true"
              secrets.exclude.reloader.stakater.com/reload: init
              deployment.reloader.stakater.com/pause-period: 10m
          spec: *workload
      expect:
        Deployment reload/teams: &neverRestarted {spec: {template: {metadata: {annotations: (absent)}}}}

    - name: no restart for what is excluded, or fits only a part of the pattern
      give:
        ConfigMap reload/team-b: {data: {a: "2"}}
        ConfigMap reload/my-team-c: {data: {a: "2"}}
        Secret reload/init: {stringData: {a: "3"}}
      advance: 15m
      expect:
        Deployment reload/teams: *neverRestarted
        Deployment reload/patient: *neverRestarted

    - name: the Pod template's annotation and the pattern count
      give:
        ConfigMap reload/team-a: {data: {a: "2"}}
      expect:
        Deployment reload/inner: *restarted
        Deployment reload/teams: *restarted

    - name: kubectl rollout undo puts back the first revision and its annotations, and that stays
      give:
        Deployment reload/teams:
          metadata:
            annotations:
              example.com/config-hashes: '${toJSON({"ConfigMap/team-a": hash([{a: "1"}, nil])})}'
          spec: {template: {metadata: {annotations: null}}}
      expect:
        Deployment reload/teams: *neverRestarted

    - name: the next change after the undo restarts it
      give:
        ConfigMap reload/team-a: {data: {a: "3"}}
      expect:
        Deployment reload/teams: *restarted

    - name: changes are collected during the pause
      give:
        ConfigMap reload/env: {data: {a: "4"}}
        ConfigMap reload/files: {data: {a: "4"}}
      advance: 5m
      expect:
        Deployment reload/patient: *neverRestarted

    - name: one restart follows it
      advance: 5m
      expect:
        Deployment reload/patient: {metadata: {generation: 3}, spec: {template: (changed)}}
