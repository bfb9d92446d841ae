# This file is the source of values.schema.json and docs/values.md: run `go test ./charts -update` after an edit.
# A key with a comment is a value. An `@schema` line adds to what its default says of its type.

# Rules, by name. Each is the text of a rule file (`--set-file rules.NAME=FILE`), a whole Rule as YAML, or the
# `spec` of a rule of that name. Changing them restarts no Pod.
# @schema {propertyNames: {pattern: '^[A-Za-z0-9][-._A-Za-z0-9]*$'}, additionalProperties: {type: [string, object, 'null']}}
rules: {}

# Confine the instance to these namespaces. `rbac.rules` then become Roles. Empty means the whole cluster.
# @schema {uniqueItems: true, items: {$ref: '#/definitions/namespace'}}
namespaces: []

rbac:
  # Create roles and bindings. If false, bind the ServiceAccount yourself, with the output of `windvane rbac`.
  create: true
  # Permissions in every namespace that the instance covers. `windvane rbac -o values` writes this and the next two.
  # @schema {items: {$ref: '#/definitions/policyRule'}}
  rules: []
  # Permissions on cluster-scoped kinds. They make a ClusterRole also when `namespaces` is set.
  # @schema {items: {$ref: '#/definitions/policyRule'}}
  clusterRules: []
  # Further roles. Each has `rules`, and may have a `namespace` (default: cluster-wide) and a `serviceAccount`
  # (`NAMESPACE/NAME`; default: the engine's).
  # @schema {items: {$ref: '#/definitions/role'}}
  roles: []

image:
  # The repository that you pushed the image to.
  # @schema {minLength: 1}
  repository: windvane
  # Empty means the chart's `appVersion`.
  tag: ""
  # A `sha256:` digest, used in place of the tag.
  # @schema {pattern: '^(sha256:[0-9a-f]{64})?$'}
  digest: ""
  # The pull policy of the engine and of the hook Jobs.
  # @schema {enum: [Always, IfNotPresent, Never]}
  pullPolicy: IfNotPresent
  # Names of Secrets to pull with.
  # @schema {items: {type: string}}
  pullSecrets: []

# One replica is active. The others keep warm caches and take over.
# @schema {minimum: 0}
replicas: 2

# `--max-deletes`: a new revision of a rule that would delete more objects than this is held for approval.
# @schema {minimum: 0}
maxDeletes: 25

# `--workers`: how many passes run at once. Zero keeps the engine's default.
# @schema {minimum: 0}
workers: 0

# `--log-level`.
# @schema {enum: [debug, info, warn, error]}
logLevel: info

# Further arguments of `windvane run`.
# @schema {items: {type: string}}
extraArgs: []

# Further environment variables, such as `HTTPS_PROXY`. A `GOMEMLIMIT` here replaces the computed one.
# @schema {items: {type: object, required: [name]}}
extraEnv: []

# Further volumes of the engine's Pods, such as a CA bundle.
# @schema {items: {type: object}}
extraVolumes: []

# Where the engine's container mounts them.
# @schema {items: {type: object}}
extraVolumeMounts: []

# Resources of the engine and of the hook Jobs. `GOMEMLIMIT` is nine tenths of the memory limit.
resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 512Mi

serviceAccount:
  # Annotations of the engine's ServiceAccount.
  # @schema {additionalProperties: {type: string}}
  annotations: {}

# Further labels of the Pods.
# @schema {additionalProperties: {type: string}}
podLabels: {}

# Annotations of the Pods.
# @schema {additionalProperties: {type: string}}
podAnnotations: {}

# The default meets the `restricted` Pod Security Standard.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault

# The container's security context. The image's own user is 65532.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# The Pods' priority class.
priorityClassName: ""

# Labels of the nodes that the Pods may run on.
# @schema {additionalProperties: {type: string}}
nodeSelector:
  kubernetes.io/os: linux

# The Pods' tolerations.
# @schema {items: {type: object}}
tolerations: []

# The Pods' affinity. If empty, replicas prefer different nodes.
affinity: {}

podDisruptionBudget:
  # Let a drain evict one replica at a time. It needs two replicas or more.
  enabled: true

hooks:
  # Run the Jobs that take finalizers off before an upgrade or rollback drops a rule, and before an uninstall.
  enabled: true
  # How long such a Job may take. Keep it below Helm's `--timeout`.
  # @schema {minimum: 1}
  timeoutSeconds: 240

serviceMonitor:
  # Create a ServiceMonitor for the Prometheus Operator.
  enabled: false
  # How often to scrape.
  interval: 30s
  # Labels by which your Prometheus selects it.
  # @schema {additionalProperties: {type: string}}
  labels: {}

alerts:
  # Create a PrometheusRule with alerts.
  enabled: false
  # Labels by which your Prometheus selects it.
  # @schema {additionalProperties: {type: string}}
  labels: {}

dashboard:
  # Create a ConfigMap that holds a Grafana dashboard.
  enabled: false
  # Labels by which Grafana's sidecar finds it.
  # @schema {additionalProperties: {type: string}}
  labels:
    grafana_dashboard: "1"

flowControl:
  # Create two FlowSchemas: lease requests go to the `leader-election` level, and the rest to a level of their own.
  enabled: false
  # That level's `nominalConcurrencyShares`.
  # @schema {minimum: 1}
  shares: 30
  # The precedence of the FlowSchema for leases. The other has the next number.
  # @schema {minimum: 2, maximum: 8998}
  matchingPrecedence: 950
