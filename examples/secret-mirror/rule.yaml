# Copies a Secret or a ConfigMap into the namespaces that its annotations name.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: secret-mirror
spec:
  watch:
    # Without the selector, anyone who can write a Secret could put one in every namespace.
    - {apiVersion: v1, kind: Secret, namespaceSelector: example.com/mirror-source=true}
    - {apiVersion: v1, kind: ConfigMap, namespaceSelector: example.com/mirror-source=true}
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
        item.metadata.name != object.metadata.namespace && none(vars.excluded, glob(item.metadata.name, #)) &&
        all(vars.limits, len(.names) + len(.selector) == 0 ||
        any(commaList(.names), item.metadata.name matches "^(" + # + ")$") || len(.selector) > 0 && selects(.selector, item))
  vars:
    # Namespaces that get no copy, whatever a source says. A pattern may have * and ?.
    excluded: ["*-no-mirrors"]
    limits:
      - names: ${object.metadata.annotations["reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces"]}
        selector: ${object.metadata.annotations["reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces-selector"]}
      - names: ${object.metadata.annotations["reflector.v1.k8s.emberstack.com/reflection-auto-namespaces"]}
        selector: ${object.metadata.annotations["reflector.v1.k8s.emberstack.com/reflection-auto-namespaces-selector"]}
  actions:
    - when: &isToken object.type == "kubernetes.io/service-account-token"
      event:
        type: Warning
        reason: NotMirrored
        message: &cause a service account token cannot be mirrored, as it is valid only beside its ServiceAccount
    - when: *isToken
      fail: *cause
    - name: mirror
      when: object.kind == "Secret"
      forEach: related.namespaces
      recreate: true
      apply:
        apiVersion: v1
        kind: Secret
        metadata: &copy
          name: ${object.metadata.name}
          namespace: ${item.metadata.name}
        type: ${object.type}
        data: ${object.data}
    - name: mirrorConfigMap
      when: object.kind == "ConfigMap"
      forEach: related.namespaces
      apply:
        apiVersion: v1
        kind: ConfigMap
        metadata: *copy
        data: ${object.data}
        binaryData: ${object.binaryData}
---
# Copies the source's data into a Secret or a ConfigMap with the reflects annotation, if the source allows that namespace.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: secret-reflects
spec:
  watch:
    - {apiVersion: v1, kind: Secret}
    - {apiVersion: v1, kind: ConfigMap}
  match: len(vars.from) == 2
  related:
    secret: &source
      apiVersion: v1
      kind: Secret
      namespace: ${vars.from[0]}
      name: ${vars.from[1]}
      where: item.metadata.annotations["reflector.v1.k8s.emberstack.com/reflection-allowed"] == "true"
    configMap:
      <<: *source
      kind: ConfigMap
    namespace:
      apiVersion: v1
      kind: Namespace
      name: ${object.metadata.namespace}
  vars:
    from: ${split(object.metadata.annotations["reflector.v1.k8s.emberstack.com/reflects"] ?? "", "/")}
    source: '${object.kind == "Secret" ? related.secret : related.configMap}'
    names: ${vars.source.metadata.annotations["reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces"]}
    selector: ${vars.source.metadata.annotations["reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces-selector"]}
    allowed: >-
      ${len(vars.names) + len(vars.selector) == 0 ||
      any(commaList(vars.names), object.metadata.namespace matches "^(" + # + ")$") ||
      len(vars.selector) > 0 && selects(vars.selector, related.namespace)}
  actions:
    - when: vars.allowed
      jsonPatch:
        - op: add
          path: /data
          value: ${vars.source.data ?? {}}
    - when: vars.allowed && object.kind == "ConfigMap"
      jsonPatch:
        - op: add
          path: /binaryData
          value: ${vars.source.binaryData ?? {}}
