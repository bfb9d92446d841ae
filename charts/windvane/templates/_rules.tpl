{{/*
The data of a ConfigMap that holds the rules and the libraries. Each text is quoted instead of being indented or passed
to tpl, so that it is stored unchanged. Helm removes the string "<no value>" from its output, so that string is escaped.
*/}}
{{- define "windvane.rules" -}}
{{- $files := dict -}}
data:
  {{- range $source := list
    (dict "value" "rules" "kind" "Rule" "suffix" ".yaml")
    (dict "value" "libraries" "kind" "Library" "suffix" ".library.yaml") }}
  {{- range $name, $text := get $.Values $source.value | default dict }}
  {{- $value := printf "%s.%s" $source.value $name }}
  {{- if kindIs "map" $text }}
  {{- if not (hasKey $text "kind") }}
  {{- $text = dict "apiVersion" "windvane.dev/v1alpha1" "kind" $source.kind "metadata" (dict "name" $name) "spec" $text }}
  {{- end }}
  {{- $text = printf "%s\n" (toYaml $text) }}
  {{- end }}
  {{- if $text }}
  {{- if regexMatch "^[^\\s:#]+\\.(ya?ml|json)$" (toString $text) }}
  {{- fail (printf "%s is the name of a file, not its text: use --set-file %s=%s" $value $value $text) }}
  {{- end }}
  {{- if ne $text (toJson (list $text) | fromJsonArray | first) }}
  {{- fail (printf "%s is not UTF-8 text, which Helm cannot store: save the file as UTF-8" $value) }}
  {{- end }}
  {{- $file := print $name $source.suffix }}
  {{- with get $files $file }}{{ fail (printf "%s and %s would both be the file %s: rename one" . $value $file) }}{{ end }}
  {{- $_ := set $files $file $value }}
  {{ quote $file }}: {{ quote $text | replace "<no value>" "\\x3cno value>" }}
  {{- end }}
  {{- end }}
  {{- end }}
{{- end -}}
