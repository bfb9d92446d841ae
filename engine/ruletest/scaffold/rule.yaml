apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: scaffold
spec:
  # The objects that the rule is about.
  watch:
    apiVersion: v1
    kind: Namespace
    selector: example.com/scaffold
  # What to make true for each. A child is created, repaired, and deleted when
  # its object stops matching.
  actions:
    - name: settings
      apply:
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: scaffold
        data:
          value: ${object.metadata.labels["example.com/scaffold"]}
