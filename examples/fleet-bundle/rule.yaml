# Pushes a Bundle to each cluster that its selector picks: first the settings, then the agent, and once that is ready
# the Service in front of it.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: fleet-bundle
spec:
  watch:
    apiVersion: fleet.example.com/v1
    kind: Bundle
  define:
    scope: Cluster
    fields:
      clusters: string | required description="A label selector of EdgeClusters."
      namespace: string | required description="An existing namespace in each of them."
      image: string | required
      settings: map[string]string
    statusFields:
      clusters:
        $type: "[]object"
        name: string
        reason: string
  related:
    clusters:
      apiVersion: fleet.example.com/v1
      kind: EdgeCluster
      selector: ${object.spec.clusters}
  vars:
    labels:
      app: ${object.metadata.name}
  actions:
    - name: push
      forEach: related.clusters
      actions:
        - name: settings
          cluster: ${item.metadata.name}
          apply:
            apiVersion: v1
            kind: ConfigMap
            metadata:
              namespace: ${object.spec.namespace}
              name: ${object.metadata.name}
            data: ${object.spec.settings}
        - name: agent
          cluster: ${item.metadata.name}
          apply:
            apiVersion: apps/v1
            kind: Deployment
            metadata:
              namespace: ${object.spec.namespace}
              name: ${object.metadata.name}
            spec:
              selector:
                matchLabels: ${vars.labels}
              template:
                metadata:
                  labels: ${vars.labels}
                spec:
                  containers:
                    - name: agent
                      image: ${object.spec.image}
                      envFrom:
                        - configMapRef:
                            name: ${object.metadata.name}
        - wait: ready(actions.agent)
          message: the agent is starting in ${item.metadata.name}
        - name: service
          cluster: ${item.metadata.name}
          apply:
            apiVersion: v1
            kind: Service
            metadata:
              namespace: ${object.spec.namespace}
              name: ${object.metadata.name}
            spec:
              selector: ${vars.labels}
              ports:
                - port: 80
  status:
    clusters: >-
      ${map(actions.push, ({name: .item.metadata.name, reason: .result.reason}))}
