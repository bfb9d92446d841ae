{{- /*
With --reuse-values, Helm takes the defaults of the installed chart in place of values.yaml, which a template cannot
read. So the values that were added after 0.1.0 get their defaults here. Helm renders templates in the reverse order of
their names, so this one comes first.
*/}}
{{- $added := dict
  "rbac" (dict "keepDuringRollout" true)
  "ruleObjects" (dict "enabled" false "crds" true)
  "tenants" (dict "selector" "" "hosts" list "maxRules" 20 "finalizerResources" list) }}
{{- range $section, $defaults := $added }}
{{- $values := get $.Values $section | default dict }}
{{- range $key, $default := $defaults }}
{{- if not (hasKey $values $key) }}{{ $_ := set $values $key $default }}{{ end }}
{{- end }}
{{- $_ := set $.Values $section $values }}
{{- end }}
