{{- /*
These are templates, because Helm never upgrades the CRDs of a crds folder, and would install them for every release.
Deleting a CRD deletes all its objects, so the annotations tell Helm, Argo CD and Flux never to do that.
*/}}
{{- if and .Values.ruleObjects.enabled .Values.ruleObjects.crds }}
{{- $keep := dict
  "helm.sh/resource-policy" "keep"
  "argocd.argoproj.io/sync-options" "Prune=false,Delete=false"
  "argocd.argoproj.io/compare-options" "IgnoreExtraneous"
  "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
{{- range regexSplit "(?m)^---\n" (.Files.Get "files/crds.yaml") -1 }}
{{- with fromYaml . }}
---
{{ merge . (dict "metadata" (dict "labels" (include "windvane.labels" $ | fromYaml) "annotations" $keep)) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
