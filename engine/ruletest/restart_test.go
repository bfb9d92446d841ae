package ruletest

import (
	"strings"
	"testing"
)

func TestARestartLosesNoHookAndNoTick(t *testing.T) {
	const rule = `
---
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata: {name: r}
spec:
  watch: {apiVersion: v1, kind: ConfigMap}
  hooks:
    added: [{name: post, http: {method: POST, url: "https://api.example/${object.metadata.name}"}}]
    deleted: [{log: "deleted ${object.metadata.name}"}]
    generic: [{log: "${object.metadata.name} at ${now()[11:16]}"}]
  `
	const give = "{give: {ConfigMap ns/a: {}}, http: {POST https://api.example/*: {}}},\n"
	for name, c := range map[string]struct{ setting, steps string }{
		"events in downtime": {"", give + `
			{restart: true, give: {ConfigMap ns/b: {}}, delete: [ConfigMap ns/a],
			 requests: [POST https://api.example/b], logs: [deleted a]},
			{restart: true, requests: [], logs: []}`},
		"a waiting hook": {"", `
			{give: {ConfigMap ns/a: {}}, http: {POST https://api.example/*: {status: 503}}, errors: ["503"]},
			{restart: true, http: {POST https://api.example/*: {}}, requests: [POST https://api.example/a]}`},
		"the rhythm of every": {"every: 10m", `{advance: 3m}, ` + give + `
			{advance: 8m, restart: true, logs: []},
			{advance: 8m, restart: true, logs: ["a at 00:13"]},
			{advance: 8m, restart: true, logs: ["a at 00:23"]},
			{restart: true, advance: 1h, logs: ["a at 01:27"]},
			{advance: 6m, logs: ["a at 01:33"]}`},
		"a missed schedule": {"schedule: 0 9 * * *", give + `
			{restart: true, advance: 60h, give: {ConfigMap ns/b: {}}, logs: ["a at 12:00"]},
			{restart: true, logs: []},
			{advance: 24h, logs: ["a at 09:00", "b at 09:00"]}`},
	} {
		t.Run(name, func(t *testing.T) {
			steps := strings.ReplaceAll(c.steps, "\t", " ")
			const header = "{apiVersion: windvane.dev/v1alpha1, kind: RuleTest, metadata: {name: t}, spec: {steps: [\n"
			if result := loadText(t, header+steps+"]}}"+rule+c.setting).Run(t.Context()); len(result.Failures) > 0 {
				t.Errorf("%+v", result.Failures)
			}
		})
	}
}
