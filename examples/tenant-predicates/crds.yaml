apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tenants.tenancy.example.com
spec:
  group: tenancy.example.com
  scope: Cluster
  names: {kind: Tenant, plural: tenants}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                description: {type: string}
                administrators: &subjects
                  type: array
                  items:
                    type: object
                    properties:
                      kind: {type: string}
                      name: {type: string}
                      roles: {type: array, items: {type: string}}
                admission: {type: object, x-kubernetes-preserve-unknown-fields: true}
                impersonation: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              properties:
                owners: *subjects
