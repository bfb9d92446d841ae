{{- if .Values.alerts.enabled }}
{{- $instance := printf "namespace=%q,service=%q" .Release.Namespace (include "windvane.name" .) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "windvane.metadata" (dict "root" . "suffix" "" "labels" .Values.alerts.labels) | nindent 2 }}
spec:
  groups:
    - name: windvane
      rules:
        {{- .Files.Get "files/alerts.yaml" | replace "INSTANCE" $instance | fromYamlArray | toYaml | nindent 8 }}
{{- end }}
