# Applies the manifests that a Work lists on this cluster (the hub) to another cluster (the spoke).
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: manifest-work
spec:
  watch:
    apiVersion: work.example.com/v1
    kind: Work
  define:
    spec:
      type: object
      required: [cluster]
      properties:
        cluster:
          type: string
          description: The Secret in the engine's namespace that holds the spoke's kubeconfig.
        manifests:
          type: array
          items: {type: object, x-kubernetes-preserve-unknown-fields: true}
        orphanAll:
          type: boolean
          description: Leave every object on the spoke when it is dropped or the Work goes.
        orphans:
          type: array
          description: Leave these objects on the spoke.
          items:
            type: object
            required: [kind, name]
            properties:
              kind: {type: string}
              namespace: {type: string}
              name: {type: string}
    status:
      type: object
      properties:
        applied:
          type: array
          items:
            type: object
            properties:
              apiVersion: {type: string}
              kind: {type: string}
              namespace: {type: string}
              name: {type: string}
              uid: {type: string}
  actions:
    - name: manifests
      forEach: object.spec.manifests
      cluster: ${object.spec.cluster}
      apply: ${item}
      kinds: any
      anyNamespace: true
      reclaim: >-
        ${object.spec.orphanAll || any(object.spec.orphans,
        .kind == item.kind && .namespace == item.metadata.namespace && .name == item.metadata.name)
        ? "keep" : "delete"}
  status:
    applied: >-
      ${map(actions.manifests,
      merge(pick(#, ["apiVersion", "kind"]), pick(.metadata, ["namespace", "name", "uid"])))}
  finalizer: {}
