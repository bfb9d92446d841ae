apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata:
  name: tenant-flowcontrol
spec:
  steps:
    - name: a labelled namespace gets a schema and a level
      give:
        Namespace flow-acme: {metadata: {labels: {example.com/api-tier: standard}}}
        Namespace flow-plain: {}
      expect:
        PriorityLevelConfiguration tenant-flow-acme:
          spec: {limited: {nominalConcurrencyShares: 5}}
        FlowSchema tenant-flow-acme:
          spec:
            priorityLevelConfiguration: {name: tenant-flow-acme}
            rules: [subjects: [serviceAccount: {namespace: flow-acme, name: "*"}]]
        FlowSchema tenant-flow-plain: (absent)

    - name: a restart writes nothing
      restart: true
      expect:
        PriorityLevelConfiguration tenant-flow-acme: (unchanged)
        FlowSchema tenant-flow-acme: (unchanged)

    - name: a higher tier
      give:
        Namespace flow-acme: {metadata: {labels: {example.com/api-tier: premium}}}
      expect:
        PriorityLevelConfiguration tenant-flow-acme:
          spec: {limited: {nominalConcurrencyShares: 20}}

    - name: the label is removed
      give:
        Namespace flow-acme: {metadata: {labels: {example.com/api-tier: null}}}
      expect:
        PriorityLevelConfiguration tenant-flow-acme: (absent)
        FlowSchema tenant-flow-acme: (absent)
