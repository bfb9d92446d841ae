{{- /*
Helm updates the rules and the RBAC roles together, so the engine may lose the permission to remove the finalizers of
a rule that is dropped. These Jobs remove them first, as the engine's ServiceAccount, while the old roles still exist.

Argo CD would run a pre-upgrade hook before everything else in the first sync too, when that account does not exist
yet. So it is told to run this one within the sync, in these waves:

  -3  the ServiceAccount, and its Role in the release's namespace
  -2  the ConfigMap of the next rules
  -1  the Job
   0  everything else, such as the rules and their permissions
*/}}
{{- if .Values.hooks.enabled }}
{{- $name := include "windvane.name" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "windvane.metadata" (dict "root" . "suffix" "-next-rules") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-upgrade,pre-rollback
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/sync-wave: "-2"
{{ include "windvane.rules" . }}
{{- $upgrade := list (printf "--replace=%s-rules" $name) (printf "--with=%s-next-rules" $name) }}
{{- with .Values.namespaces }}{{ $upgrade = append $upgrade (printf "--namespaces=%s" (join "," .)) }}{{ end }}
{{- if .Values.ruleObjects.enabled }}{{ $upgrade = append $upgrade "--rule-objects" }}{{ end }}
{{- if .Values.tenants.selector }}{{ $upgrade = append $upgrade "--tenants" }}{{ end }}
{{- range list
  (dict "suffix" "-upgrade" "events" "pre-upgrade,pre-rollback" "args" $upgrade)
  (dict "suffix" "-uninstall" "events" "pre-delete" "args" (list "--stop")) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "windvane.metadata" (dict "root" $ "suffix" .suffix) | nindent 2 }}
  annotations:
    helm.sh/hook: {{ .events }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
    {{- if eq .suffix "-upgrade" }}
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/sync-wave: "-1"
    {{- end }}
spec:
  backoffLimit: 1
  activeDeadlineSeconds: {{ int $.Values.hooks.timeoutSeconds }}
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      {{- include "windvane.podMetadata" (dict "root" $ "component" "hook") | nindent 6 }}
    spec:
      {{- include "windvane.pod" $ | nindent 6 }}
      restartPolicy: Never
      containers:
        - {{ include "windvane.container" $ | indent 10 | trim }}
          terminationMessagePolicy: FallbackToLogsOnError
          args:
            - release
            - --instance={{ $.Release.Name }}
            - --ignore-not-found
            {{- toYaml .args | nindent 12 }}
{{- end }}
{{- end }}
