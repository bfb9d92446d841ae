{{- if .Values.rbac.create }}
{{- $engine := printf "%s/%s" .Release.Namespace (include "windvane.name" .) }}
{{- $global := include "windvane.globalName" . }}

{{- /* Create one role for each combination of a ServiceAccount and a namespace or the cluster scope. */}}
{{- $wanted := list (dict "rules" .Values.rbac.clusterRules) }}
{{- range .Values.namespaces | default (list "") }}
{{- $wanted = append $wanted (dict "namespace" . "rules" $.Values.rbac.rules) }}
{{- end }}
{{- $roles := dict }}
{{- range concat $wanted (.Values.rbac.roles | default list) }}
{{- if .rules }}
{{- $name := printf "%s.rules" $global }}
{{- with .serviceAccount }}{{ $name = printf "%s:%s" $name (replace "/" ":" .) }}{{ end }}
{{- $key := printf "%s/%s" (.namespace | default "") $name }}
{{- $rules := concat (dig $key "rules" list $roles) .rules }}
{{- $_ := set $roles $key (dict "name" $name "namespace" .namespace "account" (.serviceAccount | default $engine) "rules" $rules) }}
{{- end }}
{{- end }}
{{- $own := dict "name" (include "windvane.name" .) "namespace" .Release.Namespace "account" $engine }}
{{- $_ := set $roles "engine" (set $own "rules" (.Files.Get "files/engine-permissions.yaml" | fromYamlArray)) }}

{{- range $roles }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := dict "name" .name "labels" (include "windvane.labels" $ | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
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
{{- end }}
{{- end }}
