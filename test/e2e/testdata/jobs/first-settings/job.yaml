# A ConfigMap is made when the operator is installed, and people may then edit it. Answers shell-operator's
# examples/230-configmap-python. No hook runs at start-up, so the rule watches the namespace that the ConfigMap goes in.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: first-settings
spec:
  watch: {apiVersion: v1, kind: Namespace, name: first}
  actions:
    - name: settings
      create:
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings}
        data: {theme: light}
---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: first-settings
spec:
  steps:
    - name: the namespace is there before the engine
      restart: true
      give:
        Namespace first: {}
      expect:
        ConfigMap first/settings: {data: {theme: light}}
    - give:
        ConfigMap first/settings: {data: {theme: dark}}
      restart: true
      expect:
        ConfigMap first/settings: {data: {theme: dark}}
