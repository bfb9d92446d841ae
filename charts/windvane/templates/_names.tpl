{{/*
The name of the release's objects. It has no override, because the pre-upgrade hook of the next Helm revision must
find the ServiceAccount of this one.
*/}}
{{- define "windvane.name" -}}
{{- $name := .Release.Name -}}
{{- if not (contains "windvane" $name) -}}
{{- $name = printf "%s-windvane" $name -}}
{{- end -}}
{{- if or (gt (len $name) 50) (not (regexMatch "^[a-z][-a-z0-9]*$" $name)) -}}
{{- $name = printf "windvane-%s" (sha256sum .Release.Name | trunc 10) -}}
{{- end -}}
{{- $name -}}
{{- end -}}

{{/*
The name of objects outside the release's namespace. It must not collide with that of a release with the same name in
another namespace.
*/}}
{{- define "windvane.globalName" -}}
{{ include "windvane.name" . }}.{{ .Release.Namespace }}
{{- end -}}

{{/* The engine's ServiceAccount, as NAMESPACE/NAME. */}}
{{- define "windvane.account" -}}
{{ .Release.Namespace }}/{{ include "windvane.name" . }}
{{- end -}}

{{- define "windvane.instanceLabels" -}}
app.kubernetes.io/name: windvane
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end -}}

{{- define "windvane.selector" -}}
{{ include "windvane.instanceLabels" . }}
app.kubernetes.io/component: engine
{{- end -}}

{{- define "windvane.labels" -}}
{{ include "windvane.instanceLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | quote }}
{{- end -}}

{{/* The metadata of an object in the release's namespace. Takes a dict of root, suffix and optional labels. */}}
{{- define "windvane.metadata" -}}
name: {{ include "windvane.name" .root }}{{ .suffix }}
namespace: {{ quote .root.Release.Namespace }}
labels:
  {{- merge (include "windvane.labels" .root | fromYaml) (.labels | default dict) | toYaml | nindent 2 }}
{{- end -}}

{{/* The annotation with which Argo CD applies an object before the hook Job needs it. See hooks.yaml. */}}
{{- define "windvane.beforeHooks" -}}
argocd.argoproj.io/sync-wave: "-3"
{{- end -}}
