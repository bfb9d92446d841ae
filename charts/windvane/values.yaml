# This file is the source of values.schema.json and docs/reference/values.md: run `make generate` after an edit.
# Each key with a comment is documented as one value. Its type is that of its default, and an `@schema` line adds
# JSON Schema constraints.

# The rules to run, by name. Each is the text of a rule file (`--set-file rules.NAME=FILE`), a complete Rule as YAML,
# or only the `spec` of a rule with that name. Changing them does not restart the Pods.
# @schema {propertyNames: {pattern: '^[A-Za-z0-9][-._A-Za-z0-9]*$'}, additionalProperties: {type: [string, object, 'null']}}
rules: {}

# The libraries that rules may use, by name. Each is text (`--set-file libraries.NAME=FILE`), a complete Library as
# YAML, or only the `spec` of a library with that name.
# @schema {propertyNames: {pattern: '^[A-Za-z0-9][-._A-Za-z0-9]*$'}, additionalProperties: {type: [string, object, 'null']}}
libraries: {}

ruleObjects:
  # Also run the Rule and Library objects in the release's namespace (`--rule-objects`).
  enabled: false
  # With `ruleObjects.enabled`, install and upgrade their CustomResourceDefinitions. An uninstall leaves them. Only one
  # release in a cluster can own them, so turn this off in the others.
  crds: true

tenants:
  # A label selector. The Rule objects in the namespaces that it selects run as tenant rules (`--tenants`). It needs
  # `ruleObjects.enabled`.
  selector: ""
  # The hosts that tenant rules may send requests to, as `NAME`, `NAME:PORT` or `*.SUFFIX` (`--tenant-hosts`).
  # @schema {items: {type: string, pattern: '^[^,\s]+$'}}
  hosts: []
  # How many Rules one tenant may have, and how many Libraries (`--tenant-max-rules`).
  # @schema {minimum: 1}
  maxRules: 20
  # The resources on which tenant rules may have a finalizer, each as `apiGroups` and `resources`. The engine may read
  # and patch them in the whole cluster, so that it can take the finalizer off when a tenant's account is gone.
  # @schema {items: {$ref: '#/definitions/resources'}}
  finalizerResources: []

# Restrict the instance to these namespaces. `rbac.rules` is then granted by a Role in each of them. If the list is
# empty, the instance watches the whole cluster.
# @schema {uniqueItems: true, items: {$ref: '#/definitions/namespace'}}
namespaces: []

rbac:
  # Create the RBAC roles and bindings. If false, grant the permissions yourself by applying the output of `windvane rbac`.
  create: true
  # Permissions in every namespace that the instance watches. `windvane rbac -o values` generates `rbac.rules`,
  # `rbac.clusterRules` and `rbac.roles`.
  # @schema {items: {$ref: '#/definitions/policyRule'}}
  rules: []
  # Permissions on cluster-scoped resources. They are granted by a ClusterRole even if `namespaces` is set.
  # @schema {items: {$ref: '#/definitions/policyRule'}}
  clusterRules: []
  # Additional roles. Each has `rules`, and may have a `namespace` (default: cluster-wide) and a `serviceAccount`
  # (`NAMESPACE/NAME`; default: the engine's).
  # @schema {items: {$ref: '#/definitions/role'}}
  roles: []
  # Keep what the installed roles grant in an upgrade that starts a rollout or runs during one, because the stable
  # revision still needs it. Turn it off for an upgrade that must revoke a permission at once.
  keepDuringRollout: true

image:
  # The repository that you pushed the image to.
  # @schema {minLength: 1}
  repository: windvane
  # The image tag. It defaults to the chart's `appVersion`.
  tag: ""
  # A `sha256:` image digest. If set, it is used instead of the tag.
  # @schema {pattern: '^(sha256:[0-9a-f]{64})?$'}
  digest: ""
  # The image pull policy for the engine and for the hook Jobs.
  # @schema {enum: [Always, IfNotPresent, Never]}
  pullPolicy: IfNotPresent
  # The names of image pull Secrets.
  # @schema {items: {type: string}}
  pullSecrets: []

# The number of replicas. One is elected leader. The others keep their caches in sync, so that they can take over.
# @schema {minimum: 0}
replicas: 2

# A rule is held for approval if a new revision, or a changed input, would delete more objects than this (`--max-deletes`).
# @schema {minimum: 0}
maxDeletes: 25

# How many objects are reconciled concurrently (`--workers`). Zero is 16, and more while an API server is distant.
# @schema {minimum: 0}
workers: 0

# The minimum level of log messages (`--log-level`).
# @schema {enum: [debug, info, warn, error]}
logLevel: info

# Additional arguments for `windvane run`.
# @schema {items: {type: string}}
extraArgs: []

# Additional environment variables, such as `HTTPS_PROXY`. Setting `GOMEMLIMIT` here overrides the computed value.
# @schema {items: {type: object, required: [name]}}
extraEnv: []

# Additional volumes for the engine's Pods, such as a CA bundle.
# @schema {items: {type: object}}
extraVolumes: []

# Additional volume mounts for the engine's container.
# @schema {items: {type: object}}
extraVolumeMounts: []

# Resource requests and limits for the engine and for the hook Jobs. `GOMEMLIMIT` is set to 90% of the memory limit.
# @schema {additionalProperties: false, properties: {requests: {}, limits: {}, claims: {}}}
resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 512Mi

serviceAccount:
  # Annotations for the engine's ServiceAccount.
  # @schema {additionalProperties: {type: string}}
  annotations: {}

# Additional labels for the Pods.
# @schema {additionalProperties: {type: string}}
podLabels: {}

# Annotations for the Pods.
# @schema {additionalProperties: {type: string}}
podAnnotations: {}

# The Pods' security context. The default meets the `restricted` Pod Security Standard.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault

# The container's security context. The image runs as user 65532.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# The name of the Pods' PriorityClass.
priorityClassName: ""

# The Pods' node selector.
# @schema {additionalProperties: {type: string}}
nodeSelector:
  kubernetes.io/os: linux

# The Pods' tolerations.
# @schema {items: {type: object}}
tolerations: []

# The Pods' affinity. If it is empty, the replicas prefer to run on different nodes.
affinity: {}

podDisruptionBudget:
  # Create a PodDisruptionBudget, so that a drain evicts one replica at a time. It needs at least two replicas.
  enabled: true

hooks:
  # Run Helm hook Jobs that remove a rule's finalizers from objects before an upgrade or rollback drops the rule, and
  # before an uninstall.
  enabled: true
  # How long a hook Job may run, in seconds. Keep it below Helm's `--timeout`.
  # @schema {minimum: 1}
  timeoutSeconds: 240

serviceMonitor:
  # Create a ServiceMonitor for the Prometheus Operator.
  enabled: false
  # The scrape interval.
  interval: 30s
  # Labels for the ServiceMonitor, to match the `serviceMonitorSelector` of your Prometheus.
  # @schema {additionalProperties: {type: string}}
  labels: {}

alerts:
  # Create a PrometheusRule with alerts.
  enabled: false
  # Labels for the PrometheusRule, to match the `ruleSelector` of your Prometheus.
  # @schema {additionalProperties: {type: string}}
  labels: {}

dashboard:
  # Create a ConfigMap that holds a Grafana dashboard.
  enabled: false
  # Labels for the ConfigMap, so that Grafana's dashboard sidecar discovers it.
  # @schema {additionalProperties: {type: string}}
  labels:
    grafana_dashboard: "1"

flowControl:
  # Configure API Priority and Fairness with two FlowSchemas. Lease requests use the `leader-election` priority level,
  # and all other requests use a priority level that the chart creates.
  enabled: false
  # The `nominalConcurrencyShares` of the chart's priority level.
  # @schema {minimum: 1}
  shares: 30
  # The `matchingPrecedence` of the FlowSchema for Lease requests. The other FlowSchema uses this number plus one.
  # @schema {minimum: 2, maximum: 8998}
  matchingPrecedence: 950
