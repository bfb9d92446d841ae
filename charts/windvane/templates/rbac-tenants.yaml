{{- if .Values.rbac.create }}
{{- $global := include "windvane.globalName" . }}

{{- if .Values.tenants.selector }}
{{- $role := dict "root" . "name" (printf "%s.tenants" $global) "account" (include "windvane.account" .) }}
{{- $inTenants := .Files.Get "files/tenant-permissions.yaml" | fromYamlArray }}
{{- range .Values.namespaces }}
{{- include "windvane.boundRole" (set (set $role "namespace" .) "rules" $inTenants) }}
{{- end }}

{{- /* The permissions for finalizers are never in a Role, which would be deleted with its namespace. */}}
{{- $rules := list (dict "apiGroups" (list "") "resources" (list "namespaces") "verbs" (list "get" "list" "watch")) }}
{{- range .Values.tenants.finalizerResources }}
{{- $rules = append $rules (merge (dict "verbs" (list "get" "list" "patch")) .) }}
{{- end }}
{{- if not .Values.namespaces }}{{ $rules = concat $rules $inTenants }}{{ end }}
{{- include "windvane.boundRole" (set (unset $role "namespace") "rules" $rules) }}

{{- /* This is not aggregated into edit or admin, because a Rule in the engine's namespace has the engine's permissions. */}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $global }}.rule-editor
  labels:
    {{- include "windvane.labels" . | nindent 4 }}
rules:
  - apiGroups: [windvane.dev]
    resources: [rules, libraries]
    verbs: [get, list, watch, create, update, patch, delete]
{{- end }}
{{- end }}
