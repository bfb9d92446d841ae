# A scheduled Pod gets the rack label of its Node. Answers Kyverno's other/add-node-labels-pod.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: rack-label
spec:
  watch: {apiVersion: v1, kind: Pod}
  match: object.spec.nodeName != nil
  related:
    node: {apiVersion: v1, kind: Node, name: "${object.spec.nodeName}"}
  actions:
    - name: label
      revert: true
      patch:
        metadata:
          labels: ${pick(related.node.metadata.labels, "example.com/rack")}
---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: rack-label
spec:
  steps:
    - give:
        Node racked: {metadata: {labels: {example.com/rack: r1, example.com/vendor: acme}}}
        Pod racks/web: {spec: {nodeName: racked, terminationGracePeriodSeconds: 0, containers: [{name: a, image: a}]}}
      expect:
        Pod racks/web: {metadata: {labels: {example.com/rack: r1, example.com/vendor: (absent)}}}
    - give:
        Node racked: {metadata: {labels: {example.com/rack: r2}}}
      expect:
        Pod racks/web: {metadata: {labels: {example.com/rack: r2}}}
    - give:
        Node racked: {metadata: {labels: {example.com/rack: null}}}
      assert: ['objects["Pod racks/web"].metadata.labels["example.com/rack"] == nil']
