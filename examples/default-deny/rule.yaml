# Each namespace that is made from now on starts with a NetworkPolicy that denies all ingress.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: default-deny
spec:
  watch:
    apiVersion: v1
    kind: Namespace
    existing: false
  actions:
    - name: policy
      once: true
      # Taking this rule back must not open any namespace.
      reclaim: keep
      create:
        apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        metadata:
          name: default-deny
        spec:
          podSelector: {}
          policyTypes: [Ingress]
