apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: platform
spec:
  steps:
    - name: an App gets its Pods, an address in the cluster, and the settings of production
      give:
        App shop/web: {spec: {image: "web:1", env: [{name: MODE, value: fast}]}}
      expect:
        Deployment shop/web:
          spec:
            template:
              spec:
                initContainers: [name: agent]
                containers:
                  - image: web:1
                    env: [{name: MODE, value: fast}]
                    ports: [containerPort: 8080]
                    readinessProbe: {httpGet: {path: /healthz}}
        HorizontalPodAutoscaler shop/web: {spec: {minReplicas: 2, maxReplicas: 10}}
        PodDisruptionBudget shop/web: {spec: {maxUnavailable: 1}}
        Service shop/web: {spec: {selector: {app.kubernetes.io/name: web, app.kubernetes.io/component: app}}}
        NetworkPolicy shop/web:
          spec: {ingress: [from: [namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}]]}
        Ingress shop/web: (absent)
        App shop/web:
          status: {url: "http://web.shop.svc", conditions: [{type: Ready, status: "False"}]}

    - name: the autoscaler's replicas stay, and the App is Ready once they are
      give:
        Deployment shop/web:
          spec: {replicas: 3}
          status:
            observedGeneration: 2
            replicas: 3
            updatedReplicas: 3
            readyReplicas: 3
            availableReplicas: 3
            conditions:
              - {type: Available, status: "True"}
              - {type: Progressing, status: "True", reason: NewReplicaSetAvailable}
      expect:
        Deployment shop/web: {spec: {replicas: 3}}
        App shop/web: {status: {available: 3, conditions: [{type: Ready, status: "True"}]}}

    - name: a public App gets an Ingress, and lets the ingress controller in
      give:
        App shop/web: {spec: {public: true, allowFrom: [billing]}}
      expect:
        Ingress shop/web: {spec: {rules: [host: web.shop.apps.example]}}
        NetworkPolicy shop/web:
          spec:
            ingress:
              - from: [namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}]
              - from: [namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: billing}}]
              - from: [namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}]
        App shop/web: {status: {url: "https://web.shop.apps.example"}}

    - name: staging has settings of its own
      give:
        App shop/preview: {metadata: {labels: {env: staging}}, spec: {image: "web:2", public: true}}
      expect:
        HorizontalPodAutoscaler shop/preview: {spec: {minReplicas: 1}}
        Ingress shop/preview:
          metadata: {annotations: {cert-manager.io/cluster-issuer: internal-ca}}
          spec: {rules: [host: preview.shop.staging.apps.example]}

    - name: the Ingress goes when an App is no longer public, even if that is not Ready
      give:
        App shop/preview: {spec: {public: false}}
      expect:
        Ingress shop/preview: (absent)

    - name: the API server refuses a range of replicas that is empty
      give:
        App shop/web: {spec: {replicas: {min: 5, max: 3}}}
      errors: [min is above max]

    - name: a Worker has no port, and takes no connections
      give:
        Worker shop/mailer: {spec: {image: "mailer:1", replicas: {max: 1}}}
      expect:
        Deployment shop/mailer: {spec: {template: {spec: {containers: [{image: "mailer:1", ports: (absent)}]}}}}
        HorizontalPodAutoscaler shop/mailer: {spec: {minReplicas: 1, maxReplicas: 1}}
        Service shop/mailer: (absent)
      assert:
        - len(objects["NetworkPolicy shop/mailer"].spec.ingress) == 0
        - objects["NetworkPolicy shop/mailer"].spec.policyTypes == ["Ingress"]

    - name: a CronTask runs the same Pod by a schedule
      give:
        CronTask shop/report: {spec: {image: "report:1", schedule: "0 3 * * *"}}
      expect:
        CronJob shop/report:
          spec:
            schedule: 0 3 * * *
            jobTemplate: {spec: {template: {spec: {restartPolicy: Never, initContainers: [name: agent]}}}}
        NetworkPolicy shop/report: (present)
        CronTask shop/report: {status: {conditions: [{type: Ready, status: "True"}]}}
