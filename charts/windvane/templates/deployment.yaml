apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "windvane.metadata" (dict "root" . "suffix" "") | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  selector:
    matchLabels:
      {{- include "windvane.selector" . | nindent 6 }}
  template:
    metadata:
      {{- include "windvane.podMetadata" (dict "root" . "component" "engine") | nindent 6 }}
    spec:
      {{- include "windvane.pod" . | nindent 6 }}
      {{- if not .Values.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "windvane.selector" . | nindent 20 }}
      {{- end }}
      {{- with .Values.extraVolumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - {{ include "windvane.container" . | indent 10 | trim }}
          args:
            - run
            - --configmaps
            - --instance={{ .Release.Name }}
            - --listen=:8080
            - --log-format=json
            - --log-level={{ .Values.logLevel }}
            - --max-deletes={{ int .Values.maxDeletes }}
            {{- with int .Values.workers }}
            - --workers={{ . }}
            {{- end }}
            {{- with .Values.namespaces }}
            - --namespaces={{ join "," . }}
            {{- end }}
            {{- if .Values.ruleObjects.enabled }}
            - --rule-objects
            {{- end }}
            {{- with .Values.tenants.selector }}
            - {{ printf "--tenants=%s" . | quote }}
            - --tenant-max-rules={{ int $.Values.tenants.maxRules }}
            {{- with $.Values.tenants.hosts }}
            - {{ printf "--tenant-hosts=%s" (join "," .) | quote }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- with .Values.extraVolumeMounts }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
