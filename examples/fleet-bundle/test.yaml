apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: fleet-bundle
spec:
  # The engine cannot reach the cluster "down", which has no kubeconfig.
  clusters:
    spoke: {}
  steps:
    - name: the cluster that is down holds up no other
      give:
        Namespace bundle-edge in cluster spoke: {}
        EdgeCluster down: {metadata: {labels: {tier: edge}}}
        EdgeCluster spoke: {metadata: {labels: {tier: edge}}}
        EdgeCluster unselected: {metadata: {labels: {tier: core}}}
        Bundle metrics:
          spec: {clusters: tier=edge, namespace: bundle-edge, image: "agent:1", settings: {LEVEL: info}}
      expect:
        ConfigMap bundle-edge/metrics in cluster spoke: {data: {LEVEL: info}}
        Deployment bundle-edge/metrics in cluster spoke: (present)
        Service bundle-edge/metrics in cluster spoke: (absent)
        Bundle metrics:
          status:
            clusters: [{name: down, reason: Waiting}, {name: spoke, reason: Waiting}]

    - name: the last step follows once the agent is ready
      give:
        Deployment bundle-edge/metrics in cluster spoke:
          status:
            observedGeneration: 1
            replicas: 1
            updatedReplicas: 1
            readyReplicas: 1
            availableReplicas: 1
            conditions:
              - {type: Available, status: "True"}
              - {type: Progressing, status: "True", reason: NewReplicaSetAvailable}
      expect:
        Service bundle-edge/metrics in cluster spoke: (present)
        Bundle metrics:
          status:
            clusters: [{name: down, reason: Waiting}, {name: spoke, reason: Reconciled}]

    - name: an edit gets through too
      give:
        Bundle metrics: {spec: {settings: {LEVEL: debug}}}
      expect:
        ConfigMap bundle-edge/metrics in cluster spoke: {data: {LEVEL: debug}}

    - name: the cluster that is down is taken out
      delete: [EdgeCluster down]
      expect:
        Bundle metrics: {status: {conditions: [{type: Ready, status: "True"}]}}

    - name: a cluster that loses the label loses the bundle
      give:
        EdgeCluster spoke: {metadata: {labels: {tier: core}}}
      expect:
        ConfigMap bundle-edge/metrics in cluster spoke: (absent)
        Deployment bundle-edge/metrics in cluster spoke: (absent)
        Service bundle-edge/metrics in cluster spoke: (absent)
