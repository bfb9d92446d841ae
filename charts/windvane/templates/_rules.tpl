{{/*
The data of a ConfigMap that holds the rules. Each rule is quoted instead of being indented or passed to tpl, so that
it is stored unchanged. Helm removes the string "<no value>" from its output, so that string is escaped.
*/}}
{{- define "windvane.rules" -}}
data:
  {{- range $name, $rule := .Values.rules }}
  {{- if kindIs "map" $rule }}
  {{- if not (hasKey $rule "kind") }}
  {{- $rule = dict "apiVersion" "windvane.dev/v1alpha1" "kind" "Rule" "metadata" (dict "name" $name) "spec" $rule }}
  {{- end }}
  {{- $rule = printf "%s\n" (toYaml $rule) }}
  {{- end }}
  {{- if $rule }}
  {{- if regexMatch "^[^\\s:#]+\\.(ya?ml|json)$" (toString $rule) }}
  {{- fail (printf "rules.%s is the name of a file, not its text: use --set-file rules.%s=%s" $name $name $rule) }}
  {{- end }}
  {{- if ne $rule (toJson (list $rule) | fromJsonArray | first) }}
  {{- fail (printf "rules.%s is not UTF-8 text, which Helm cannot store: save the file as UTF-8" $name) }}
  {{- end }}
  {{ printf "%s.yaml" $name | quote }}: {{ quote $rule | replace "<no value>" "\\x3cno value>" }}
  {{- end }}
  {{- end }}
{{- end -}}
