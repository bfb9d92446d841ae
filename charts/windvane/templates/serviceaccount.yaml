apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "windvane.metadata" (dict "root" . "suffix" "") | nindent 2 }}
  annotations:
    {{- merge dict .Values.serviceAccount.annotations (include "windvane.beforeHooks" . | fromYaml) | toYaml | nindent 4 }}
