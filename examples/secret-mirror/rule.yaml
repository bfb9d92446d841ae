# Copies a Secret into the namespaces that its annotations name.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: secret-mirror
spec:
  watch:
    apiVersion: v1
    kind: Secret
    # Without this, anyone who can write a Secret could put one in every namespace.
    namespaceSelector: example.com/mirror-source=true
  # A revocation must not wait for a person, and a copy can always be made again.
  deleteLimit: none
  match: >-
    object.metadata.annotations["reflector.v1.k8s.emberstack.com/reflection-allowed"] == "true" &&
    object.metadata.annotations["reflector.v1.k8s.emberstack.com/reflection-auto-enabled"] == "true"
  related:
    namespaces:
      apiVersion: v1
      kind: Namespace
      where: >-
        item.metadata.name != object.metadata.namespace && all(vars.limits,
        len(.names) + len(.selector) == 0 ||
        any(commaList(.names), item.metadata.name matches "^(" + # + ")$") || len(.selector) > 0 && selects(.selector, item))
  vars:
    limits:
      - names: ${object.metadata.annotations["reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces"]}
        selector: ${object.metadata.annotations["reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces-selector"]}
      - names: ${object.metadata.annotations["reflector.v1.k8s.emberstack.com/reflection-auto-namespaces"]}
        selector: ${object.metadata.annotations["reflector.v1.k8s.emberstack.com/reflection-auto-namespaces-selector"]}
  actions:
    - name: mirror
      forEach: related.namespaces
      recreate: true
      apply:
        apiVersion: v1
        kind: Secret
        metadata:
          name: ${object.metadata.name}
          namespace: ${item.metadata.name}
        type: ${object.type}
        data: ${object.data}
---
# Copies the source's data into a Secret with the reflects annotation, if the source allows that namespace.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: secret-reflects
spec:
  watch:
    apiVersion: v1
    kind: Secret
  match: len(vars.from) == 2
  related:
    source:
      apiVersion: v1
      kind: Secret
      namespace: ${vars.from[0]}
      name: ${vars.from[1]}
      where: item.metadata.annotations["reflector.v1.k8s.emberstack.com/reflection-allowed"] == "true"
    namespace:
      apiVersion: v1
      kind: Namespace
      name: ${object.metadata.namespace}
  vars:
    from: ${split(object.metadata.annotations["reflector.v1.k8s.emberstack.com/reflects"] ?? "", "/")}
    names: ${related.source.metadata.annotations["reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces"]}
    selector: ${related.source.metadata.annotations["reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces-selector"]}
  actions:
    - when: >-
        len(vars.names) + len(vars.selector) == 0 ||
        any(commaList(vars.names), object.metadata.namespace matches "^(" + # + ")$") ||
        len(vars.selector) > 0 && selects(vars.selector, related.namespace)
      jsonPatch:
        - op: add
          path: /data
          value: ${related.source.data ?? {}}
