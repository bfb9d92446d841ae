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
    fields:
      cluster: string | required description="The Secret in the engine's namespace that holds the spoke's kubeconfig."
      manifests: "[]object"
      orphanAll: boolean | description="Leave every object on the spoke when it is dropped or the Work goes."
      orphans:
        $type: '[]object | description="Leave these objects on the spoke."'
        kind: string | required
        namespace: string
        name: string | required
    statusFields:
      applied:
        $type: "[]object"
        apiVersion: string
        kind: string
        namespace: string
        name: string
        uid: string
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
