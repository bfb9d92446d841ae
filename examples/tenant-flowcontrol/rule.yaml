# Gives the service accounts of each tenant namespace their own share of the API server.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: tenant-flowcontrol
spec:
  watch:
    apiVersion: v1
    kind: Namespace
    selector: example.com/api-tier in (standard, premium)
  vars:
    name: ${dnsName("tenant", object.metadata.name)}
    shares: {standard: 5, premium: 20}
  actions:
    - name: level
      apply:
        apiVersion: flowcontrol.apiserver.k8s.io/v1
        kind: PriorityLevelConfiguration
        metadata:
          name: ${vars.name}
        spec:
          type: Limited
          limited:
            nominalConcurrencyShares: ${vars.shares[object.metadata.labels["example.com/api-tier"]]}
            limitResponse:
              type: Queue
              queuing: {queues: 16, handSize: 4}
    - name: schema
      apply:
        apiVersion: flowcontrol.apiserver.k8s.io/v1
        kind: FlowSchema
        metadata:
          name: ${vars.name}
        spec:
          priorityLevelConfiguration:
            name: ${vars.name}
          # This is matched after the FlowSchemas of the control plane, and before service-accounts at 9000.
          matchingPrecedence: 8000
          distinguisherMethod: {type: ByUser}
          rules:
            - subjects:
                - kind: ServiceAccount
                  serviceAccount:
                    namespace: ${object.metadata.name}
                    name: "*"
              resourceRules:
                - {verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}
              nonResourceRules:
                - {verbs: ["*"], nonResourceURLs: ["*"]}
