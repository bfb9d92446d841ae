apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: scaffold
spec:
  steps:
    - name: a labelled namespace gets the ConfigMap
      give:
        Namespace try-shop: {metadata: {labels: {example.com/scaffold: blue}}}
        Namespace try-other: {}
      expect:
        ConfigMap try-shop/scaffold: {data: {value: blue}}
        ConfigMap try-other/scaffold: (absent)

    - name: an edit is undone
      give:
        ConfigMap try-shop/scaffold: {data: {value: red}}
      expect:
        ConfigMap try-shop/scaffold: {data: {value: blue}}

    - name: it goes with the label
      give:
        Namespace try-shop: {metadata: {labels: {example.com/scaffold: null}}}
      expect:
        ConfigMap try-shop/scaffold: (absent)
