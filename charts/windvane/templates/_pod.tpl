{{/* The metadata of a Pod. Takes a dict of root and component. */}}
{{- define "windvane.podMetadata" -}}
{{- $own := set (include "windvane.instanceLabels" .root | fromYaml) "app.kubernetes.io/component" .component -}}
labels:
  {{- merge $own .root.Values.podLabels | toYaml | nindent 2 }}
annotations:
  {{- toYaml .root.Values.podAnnotations | nindent 2 }}
{{- end -}}

{{/* The Pod spec fields that the engine and the hook Jobs have in common. */}}
{{- define "windvane.pod" -}}
serviceAccountName: {{ include "windvane.name" . }}
enableServiceLinks: false
{{- range $key, $value := pick .Values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
securityContext:
  {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end -}}

{{/* The container fields that the engine and the hook Jobs have in common. */}}
{{- define "windvane.container" -}}
{{- $image := .Values.image -}}
name: windvane
{{- if $image.digest }}
image: {{ printf "%s@%s" $image.repository $image.digest | quote }}
{{- else }}
image: {{ printf "%s:%s" $image.repository ($image.tag | default .Chart.AppVersion) | quote }}
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
securityContext:
  {{- toYaml .Values.securityContext | nindent 2 }}
resources:
  {{- toYaml .Values.resources | nindent 2 }}
{{- $limit := dig "limits" "memory" "" (.Values.resources | default dict) }}
{{- range .Values.extraEnv }}
{{- if eq .name "GOMEMLIMIT" }}{{ $limit = "" }}{{ end }}
{{- end }}
{{- $env := .Values.extraEnv | default list }}
{{- if $limit }}
{{- $env = prepend $env (dict "name" "GOMEMLIMIT" "value" (include "windvane.goMemoryLimit" $limit)) }}
{{- end }}
env:
  {{- toYaml $env | nindent 2 }}
{{- end -}}

{{/* 90% of a memory quantity, in bytes. The rest is headroom for memory that GOMEMLIMIT does not count. */}}
{{- define "windvane.goMemoryLimit" -}}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- $unit := regexFind "[A-Za-z]*$" (toString .) -}}
{{- $number := toString . | trimSuffix $unit | float64 -}}
{{- if not (and $number (hasKey $units $unit)) -}}
{{- fail (printf "resources.limits.memory is %v: write it like 512Mi or 1G" .) -}}
{{- end -}}
{{- mulf $number (get $units $unit) 0.9 | int64 -}}
{{- end -}}
