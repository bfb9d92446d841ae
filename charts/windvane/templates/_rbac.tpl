{{/*
A role and its binding. Takes a dict of root, name, rules, account (NAMESPACE/NAME), and optional namespace and
annotations. Without a namespace they are a ClusterRole and a ClusterRoleBinding.
*/}}
{{- define "windvane.boundRole" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := dict "name" .name "labels" (include "windvane.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
{{- with .annotations }}{{ $_ := set $metadata "annotations" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote .name }}
subjects:
  - kind: ServiceAccount
    namespace: {{ dir .account | quote }}
    name: {{ base .account | quote }}
{{- end -}}

{{/*
This is not empty if the upgrade must keep what the installed roles grant, because the stable revision of a rule goes on
running after it. That is so if the upgrade changes the rules and one of them has a rollout, or if the engine has
labelled the status of a rule as being in a rollout.
*/}}
{{- define "windvane.keepsPermissions" -}}
{{- if and .Release.IsUpgrade .Values.rbac.create .Values.rbac.keepDuringRollout }}
{{- $next := (include "windvane.rules" . | fromYaml).data | default dict }}
{{- $hasRollout := regexMatch `(?m)(^|[{,])\s*["']?rollout["']?\s*:` (values $next | join "\n") }}
{{- $rulesName := printf "%s-rules" (include "windvane.name" .) }}
{{- range (lookup "v1" "ConfigMap" .Release.Namespace "").items }}
{{- $starts := and $hasRollout (eq .metadata.name $rulesName) (not (deepEqual .data $next)) }}
{{- $runs := eq (dig "metadata" "labels" "windvane.dev/rollout" "" .) $.Release.Name }}
{{- if or $starts $runs }}true{{ end }}
{{- end }}
{{- end }}
{{- end -}}

{{/*
What the installed roles of the rules grant, as a YAML list like the value rbac.roles. An annotation of the engine's
own Role lists them as NAMESPACE/NAME, so that Helm needs no permission to list roles. Whoever can edit it must not gain
a permission that way, so only the names of this release count.
*/}}
{{- define "windvane.installedRoles" -}}
{{- $api := "rbac.authorization.k8s.io/v1" }}
{{- $prefix := printf "%s.rules" (include "windvane.globalName" .) }}
{{- $own := lookup $api "Role" .Release.Namespace (include "windvane.name" .) }}
{{- $installed := list }}
{{- range dig "metadata" "annotations" "windvane.dev/roles" "" $own | splitList " " }}
{{- $namespace := splitList "/" . | first }}
{{- $name := base . }}
{{- if or (eq $name $prefix) (hasPrefix (printf "%s:" $prefix) $name) }}
{{- $role := lookup $api (ternary "ClusterRole" "Role" (empty $namespace)) $namespace $name }}
{{- $account := trimPrefix $prefix $name | trimPrefix ":" | replace ":" "/" }}
{{- $installed = append $installed (dict "namespace" $namespace "serviceAccount" $account "rules" $role.rules) }}
{{- end }}
{{- end }}
{{- toYaml $installed }}
{{- end -}}
