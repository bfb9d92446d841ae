{{- if .Values.rbac.create }}
{{- $engine := include "windvane.account" . }}
{{- $global := include "windvane.globalName" . }}

{{- $wanted := list (dict "rules" .Values.rbac.clusterRules) }}
{{- range .Values.namespaces | default (list "") }}
{{- $wanted = append $wanted (dict "namespace" . "rules" $.Values.rbac.rules) }}
{{- end }}
{{- $wanted = concat $wanted (.Values.rbac.roles | default list) }}
{{- if include "windvane.keepsPermissions" . }}
{{- $wanted = concat $wanted (include "windvane.installedRoles" . | fromYamlArray) }}
{{- end }}

{{- /* The rules get one role for each combination of a ServiceAccount and a namespace or the cluster scope. */}}
{{- $roles := dict }}
{{- range $wanted }}
{{- if .rules }}
{{- $name := printf "%s.rules" $global }}
{{- with .serviceAccount }}{{ $name = printf "%s:%s" $name (replace "/" ":" .) }}{{ end }}
{{- $key := printf "%s/%s" (.namespace | default "") $name }}
{{- $rules := concat (dig $key "rules" list $roles) .rules | uniq }}
{{- $_ := set $roles $key (dict "name" $name "namespace" .namespace "account" (.serviceAccount | default $engine) "rules" $rules) }}
{{- end }}
{{- end }}
{{- range $roles }}
{{- include "windvane.boundRole" (set . "root" $) }}
{{- end }}

{{- /* The engine's own Role. */}}
{{- $rules := .Files.Get "files/engine-permissions.yaml" | fromYamlArray }}
{{- if .Values.ruleObjects.enabled }}
{{- $rules = concat $rules (.Files.Get "files/rule-object-permissions.yaml" | fromYamlArray) }}
{{- end }}
{{- $annotations := set (include "windvane.beforeHooks" . | fromYaml) "windvane.dev/roles" (keys $roles | sortAlpha | join " ") }}
{{- include "windvane.boundRole" (dict "root" . "name" (include "windvane.name" .) "namespace" .Release.Namespace
  "account" $engine "rules" $rules "annotations" $annotations) }}
{{- end }}
