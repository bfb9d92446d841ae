# Stands in for the CRD of your backup tool.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backuppolicies.backup.example.com
spec:
  group: backup.example.com
  scope: Namespaced
  names: {kind: BackupPolicy, plural: backuppolicies}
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
              properties:
                schedule: {type: string}
                selector: {type: string}
