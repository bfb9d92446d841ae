# Restarts a workload when a ConfigMap or Secret that it uses changes.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: reloader
spec:
  watch:
    - {apiVersion: apps/v1, kind: Deployment}
    - {apiVersion: apps/v1, kind: StatefulSet}
    - {apiVersion: apps/v1, kind: DaemonSet}
  match: >-
    vars.notes["reloader.stakater.com/auto"] != "false" &&
    any(keys(vars.notes), # contains "reloader.stakater.com/")
  related:
    configMaps:
      apiVersion: v1
      kind: ConfigMap
      names: ${vars.configMaps}
      where: &heeded >-
        item.metadata.annotations["reloader.stakater.com/ignore"] != "true" &&
        (vars.auto[item.kind] || item.metadata.name in vars.listed[item.kind] ||
        item.metadata.annotations["reloader.stakater.com/match"] == "true")
    secrets:
      apiVersion: v1
      kind: Secret
      names: ${vars.secrets}
      where: *heeded
  vars:
    notes: ${object.metadata.annotations}
    all: ${vars.notes["reloader.stakater.com/auto"] == "true"}
    search: ${vars.notes["reloader.stakater.com/search"] == "true"}
    auto:
      ConfigMap: ${vars.all || vars.notes["configmap.reloader.stakater.com/auto"] == "true"}
      Secret: ${vars.all || vars.notes["secret.reloader.stakater.com/auto"] == "true"}
    listed:
      ConfigMap: ${commaList(vars.notes["configmap.reloader.stakater.com/reload"])}
      Secret: ${commaList(vars.notes["secret.reloader.stakater.com/reload"])}
    configMaps: >-
      ${concat(vars.listed.ConfigMap, vars.auto.ConfigMap || vars.search
      ? deepValues(object.spec.template.spec, "configMapKeyRef.name", "configMapRef.name", "configMap.name") : [])}
    secrets: >-
      ${concat(vars.listed.Secret, vars.auto.Secret || vars.search
      ? deepValues(object.spec.template.spec, "secretKeyRef.name", "secretRef.name", "secret.secretName", "secret.name") : [])}
    # seen has the stored hash of each source, and current has its hash now. A missing source keeps its stored hash.
    seen: >-
      ${pick(fromJSON(vars.notes["example.com/config-hashes"] ?? "{}"),
      concat(map(vars.configMaps, "ConfigMap/" + #), map(vars.secrets, "Secret/" + #)))}
    current: >-
      ${merge(vars.seen,
      fromPairs(map(related.configMaps, ["ConfigMap/" + .metadata.name, hash([.data, .binaryData])])),
      fromPairs(map(related.secrets, ["Secret/" + .metadata.name, hash(.data)])))}
    stale: ${any(keys(vars.seen), vars.seen[#] != vars.current[#])}
  actions:
    - name: restart
      patch:
        metadata:
          annotations:
            example.com/config-hashes: ${toJSON(vars.current)}
        spec:
          template:
            metadata:
              annotations:
                example.com/reloaded-for: "${vars.stale ? hash([object.spec.template.metadata, vars.current]) : nil}"
