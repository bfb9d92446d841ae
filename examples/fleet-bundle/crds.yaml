# Stands in for your inventory of clusters. Each has a kubeconfig Secret of the same name in the engine's namespace.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: edgeclusters.fleet.example.com
spec:
  group: fleet.example.com
  scope: Cluster
  names: {kind: EdgeCluster, plural: edgeclusters}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object}
