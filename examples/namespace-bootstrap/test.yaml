apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: namespace-bootstrap
spec:
  steps:
    - name: a team's namespace is furnished
      give:
        Namespace team-shop: {metadata: {labels: {example.com/team: retail}}}
        Namespace team-none: {}
      expect:
        ResourceQuota team-shop/team:
          metadata: {labels: {example.com/team: retail}}
          spec: {hard: {pods: "20"}}
        LimitRange team-shop/defaults: (present)
        NetworkPolicy team-shop/same-namespace: (present)
        ResourceQuota team-none/team: (absent)

    - name: a raised quota is put back
      give:
        ResourceQuota team-shop/team: {spec: {hard: {pods: "500"}}}
      expect:
        ResourceQuota team-shop/team: {spec: {hard: {pods: "20"}}}

    - name: an open network needs no policy
      give:
        Namespace team-shop: {metadata: {labels: {example.com/network: open}}}
      expect:
        NetworkPolicy team-shop/same-namespace: (absent)
        LimitRange team-shop/defaults: (unchanged)

    - name: the rest goes with the team label
      give:
        Namespace team-shop: {metadata: {labels: {example.com/team: null}}}
      expect:
        ResourceQuota team-shop/team: (absent)
        LimitRange team-shop/defaults: (absent)
