apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: subnetpools.network.example.com
spec:
  group: network.example.com
  scope: Cluster
  names: {kind: SubnetPool, plural: subnetpools}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [cidr]
              properties:
                cidr: {type: string, format: cidr}
