# Gives each namespace that is labelled with a team a quota, default limits and
# a network policy.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: namespace-bootstrap
spec:
  watch:
    apiVersion: v1
    kind: Namespace
    selector: example.com/team
  actions:
    - name: quota
      apply:
        apiVersion: v1
        kind: ResourceQuota
        metadata:
          name: team
          labels:
            example.com/team: ${object.metadata.labels["example.com/team"]}
        spec:
          hard:
            pods: "20"
            requests.memory: 16Gi
    - name: limits
      apply:
        apiVersion: v1
        kind: LimitRange
        metadata:
          name: defaults
        spec:
          limits:
            - type: Container
              defaultRequest: {cpu: 100m, memory: 128Mi}
              default: {memory: 512Mi}
    - name: isolation
      when: object.metadata.labels["example.com/network"] != "open"
      apply:
        apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata:
          name: same-namespace
        spec:
          podSelector: {}
          ingress:
            - from:
                - podSelector: {}
