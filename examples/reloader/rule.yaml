# Restarts a workload when a ConfigMap or Secret that it uses changes. For a Job or a CronJob it only marks the
# change, and rerun.yaml starts the run.
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata:
  name: reloader
spec:
  watch:
    - {apiVersion: apps/v1, kind: Deployment}
    - {apiVersion: apps/v1, kind: StatefulSet}
    - {apiVersion: apps/v1, kind: DaemonSet}
    - {apiVersion: batch/v1, kind: Job, selector: example.com/rerun=true}
    - {apiVersion: batch/v1, kind: CronJob, selector: example.com/rerun=true}
  match: >-
    vars.notes["reloader.stakater.com/auto"] != "false" &&
    any(keys(vars.notes), # contains "reloader.stakater.com/")
  related:
    configMaps:
      apiVersion: v1
      kind: ConfigMap
      names: ${vars.names.ConfigMap}
      where: &heeded >-
        item.metadata.annotations["reloader.stakater.com/ignore"] != "true" &&
        item.metadata.name not in vars.excluded[item.kind] &&
        (any(vars.listed[item.kind], item.metadata.name matches "^(" + # + ")$") ||
        item.metadata.name in vars.used[item.kind] &&
        (vars.auto[item.kind] || vars.search && item.metadata.annotations["reloader.stakater.com/match"] == "true"))
    secrets:
      apiVersion: v1
      kind: Secret
      names: ${vars.names.Secret}
      where: *heeded
    # These go through the whole namespace, so they are read only for a workload that lists a pattern.
    allConfigMaps: {apiVersion: v1, kind: ConfigMap, where: *heeded}
    allSecrets: {apiVersion: v1, kind: Secret, where: *heeded}
  vars:
    batch: ${object.apiVersion == "batch/v1"}
    pod: ${object.spec.template ?? object.spec.jobTemplate.spec.template}

    # What the workload asks for.
    notes: ${merge(vars.pod.metadata.annotations, object.metadata.annotations)}
    all: ${vars.notes["reloader.stakater.com/auto"] == "true"}
    search: ${vars.notes["reloader.stakater.com/search"] == "true"}
    auto:
      ConfigMap: ${vars.all || vars.notes["configmap.reloader.stakater.com/auto"] == "true"}
      Secret: ${vars.all || vars.notes["secret.reloader.stakater.com/auto"] == "true"}
    listed:
      ConfigMap: ${commaList(vars.notes["configmap.reloader.stakater.com/reload"])}
      Secret: ${commaList(vars.notes["secret.reloader.stakater.com/reload"])}
    excluded:
      ConfigMap: ${commaList(vars.notes["configmaps.exclude.reloader.stakater.com/reload"])}
      Secret: ${commaList(vars.notes["secrets.exclude.reloader.stakater.com/reload"])}
    pause: ${vars.notes["deployment.reloader.stakater.com/pause-period"]}

    # Its sources.
    used:
      ConfigMap: ${deepValues(vars.pod.spec, "configMapKeyRef.name", "configMapRef.name", "configMap.name")}
      Secret: ${deepValues(vars.pod.spec, "secretKeyRef.name", "secretRef.name", "secret.secretName", "secret.name")}
    names:
      ConfigMap: ${concat(vars.listed.ConfigMap, vars.used.ConfigMap)}
      Secret: ${concat(vars.listed.Secret, vars.used.Secret)}
    hasPattern: ${join(concat(vars.listed.ConfigMap, vars.listed.Secret)) matches "[^a-z0-9.-]"}
    configMaps: "${vars.hasPattern ? related.allConfigMaps : related.configMaps}"
    secrets: "${vars.hasPattern ? related.allSecrets : related.secrets}"
    found: >-
      ${merge(fromPairs(map(vars.configMaps, ["ConfigMap/" + .metadata.name, hash([.data, .binaryData])])),
      fromPairs(map(vars.secrets, ["Secret/" + .metadata.name, hash(.data)])))}

    # kubectl rollout undo puts back a Deployment's earlier annotations, but not its labels. So the label has the hash of
    # the annotation, and an annotation that no longer fits it is ignored.
    stored: ${fromJSON(object.metadata.annotations["example.com/config-hashes"] ?? "{}")}
    undone: ${object.metadata.labels["example.com/config-hashes"] not in [nil, hash(vars.stored)]}
    # seen has the stored hash of each source, and current has its hash now. A missing source keeps its stored hash.
    seen: >-
      ${vars.undone ? {} : pick(vars.stored, keys(vars.found),
      map(vars.names.ConfigMap, "ConfigMap/" + #), map(vars.names.Secret, "Secret/" + #))}
    current: ${merge(vars.seen, vars.found)}
    stale: ${any(keys(vars.seen), vars.seen[#] != vars.current[#])}
  actions:
    - when: vars.stale && vars.pause != nil
      wait: sustained(vars.stale, vars.pause)
      message: collecting further changes for ${vars.pause}
    - name: restart
      when: "!vars.batch"
      patch:
        metadata:
          labels: &hashes
            example.com/config-hashes: ${hash(vars.current)}
          annotations:
            example.com/config-hashes: ${toJSON(vars.current)}
        spec:
          template:
            metadata:
              annotations:
                example.com/reloaded-for: "${vars.stale ? hash([object.spec.template.metadata, vars.current]) : nil}"
    # The value begins with the UID, so that a copy of the object does not run for a change that its original saw.
    - name: mark
      when: vars.batch
      patch:
        metadata:
          labels: *hashes
          annotations:
            example.com/config-hashes: ${toJSON(vars.current)}
            example.com/reloaded-for: >-
              ${vars.stale ? object.metadata.uid + "/" +
              hash([object.metadata.annotations["example.com/reloaded-for"], vars.current]) : nil}
