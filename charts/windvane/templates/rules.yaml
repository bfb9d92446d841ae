apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "windvane.metadata" (dict "root" . "suffix" "-rules" "labels" (dict "windvane.dev/rules" .Release.Name)) | nindent 2 }}
{{ include "windvane.rules" . }}
