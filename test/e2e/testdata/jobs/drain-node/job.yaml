# A label cordons a Node and evicts its Pods, except those of DaemonSets. Answers Kyverno's other/cordon-and-drain-node.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: drain-node
spec:
  watch: {apiVersion: v1, kind: Node, selector: example.com/drain}
  related:
    pods:
      apiVersion: v1
      kind: Pod
      namespace: "*"
      fields: {spec.nodeName: "${object.metadata.name}"}
      where: none(item.metadata.ownerReferences, .kind in ["DaemonSet", "Node"])
  actions:
    - name: cordon
      revert: true
      patch:
        spec: {unschedulable: true}
    - delete: related.pods
      evict: true
---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: drain-node
spec:
  steps:
    - give:
        Node worn: {}
        DaemonSet drain/agent:
          spec:
            selector: {matchLabels: {app: agent}}
            template: {metadata: {labels: {app: agent}}, spec: {containers: &containers [{name: a, image: a}]}}
        Pod drain/agent:
          metadata:
            ownerReferences:
              - apiVersion: apps/v1
                kind: DaemonSet
                name: agent
                uid: ${objects["DaemonSet drain/agent"].metadata.uid}
          spec: &onWorn {nodeName: worn, terminationGracePeriodSeconds: 0, containers: *containers}
        Pod drain/web: {spec: *onWorn}
        Pod drain/elsewhere: {spec: {<<: *onWorn, nodeName: sound}}
      expect:
        Pod drain/web: (present)
    - give:
        Node worn: {metadata: {labels: {example.com/drain: ""}}}
      expect:
        Node worn: {spec: {unschedulable: true}}
        Pod drain/web: (absent)
        Pod drain/agent: (unchanged)
        Pod drain/elsewhere: (unchanged)
    - give:
        Node worn: {metadata: {labels: {example.com/drain: null}}}
      assert: ['!objects["Node worn"].spec.unschedulable']
