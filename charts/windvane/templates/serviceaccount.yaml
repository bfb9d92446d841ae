apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "windvane.metadata" (dict "root" . "suffix" "") | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
