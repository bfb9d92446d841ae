{{- if .Values.flowControl.enabled }}
{{- $name := include "windvane.globalName" . }}
{{- $subject := dict "kind" "ServiceAccount" "serviceAccount" (dict "namespace" .Release.Namespace "name" (include "windvane.name" .)) }}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "windvane.labels" . | nindent 4 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: {{ int .Values.flowControl.shares }}
    lendablePercent: 50
    limitResponse:
      type: Queue
      queuing: {queues: 64, handSize: 6, queueLengthLimit: 50}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ $name }}.leases
  labels:
    {{- include "windvane.labels" . | nindent 4 }}
spec:
  matchingPrecedence: {{ int .Values.flowControl.matchingPrecedence }}
  priorityLevelConfiguration: {name: leader-election}
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects: [{{ toJson $subject }}]
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update]
          namespaces: [{{ quote .Release.Namespace }}]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ $name }}
  labels:
    {{- include "windvane.labels" . | nindent 4 }}
spec:
  matchingPrecedence: {{ add1 .Values.flowControl.matchingPrecedence }}
  priorityLevelConfiguration: {name: {{ $name }}}
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects: [{{ toJson $subject }}]
      resourceRules:
        - {apiGroups: ["*"], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true}
      nonResourceRules:
        - {nonResourceURLs: ["*"], verbs: ["*"]}
{{- end }}
