{{- /*
The checks of values that values.schema.json cannot make with a clear message. Helm renders templates in the reverse
order of their names, so this one comes before all that render an object.
*/}}
{{- if and .Values.tenants.selector (not .Values.ruleObjects.enabled) }}
{{- fail "tenants.selector needs ruleObjects.enabled=true" }}
{{- end }}
{{- range .Values.extraArgs }}
{{- if regexMatch "^--(rule-objects|tenants)(=|$)" . }}
{{- fail (printf "extraArgs has %s, which the hooks would not know of: use ruleObjects.enabled and tenants.selector" .) }}
{{- end }}
{{- end }}
