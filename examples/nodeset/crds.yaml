apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: controllers.slurm.example.com
spec:
  group: slurm.example.com
  scope: Namespaced
  names: {kind: Controller, plural: controllers}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [address, secret]
              properties:
                address: {type: string, description: Where the workers reach the controller.}
                secret: {type: string, description: The Secret that holds the shared key.}
