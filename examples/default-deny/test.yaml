apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: default-deny
spec:
  steps:
    - name: a namespace from before the rule is left alone
      restart: true
      give:
        Namespace deny-old: {}
      expect:
        NetworkPolicy deny-old/default-deny: (absent)

    - name: a new namespace is closed
      give:
        Namespace deny-new: {}
      expect:
        NetworkPolicy deny-new/default-deny: {spec: {policyTypes: [Ingress]}}
        NetworkPolicy deny-old/default-deny: (absent)

    - name: its owner opens it
      delete: [NetworkPolicy deny-new/default-deny]
      expect:
        NetworkPolicy deny-new/default-deny: (absent)

    - name: a restart misses no new namespace, and closes none again
      restart: true
      give:
        Namespace deny-meanwhile: {}
      expect:
        NetworkPolicy deny-meanwhile/default-deny: (present)
        NetworkPolicy deny-new/default-deny: (absent)
        NetworkPolicy deny-old/default-deny: (absent)
