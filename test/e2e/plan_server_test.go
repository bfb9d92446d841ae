package e2e

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// planOnServer runs plan --server, and asserts that it sends dry runs and no real write.
func planOnServer(t *testing.T, h *harness.Test, rule string, flags ...string) (result harness.Result) {
	t.Helper()
	args := []string{"plan", h.WriteFile("planned.yaml", rule), "--server", "-n", "$NS", "--instance", "$INSTANCE"}
	requests := h.During(func() { result = h.Windvane(append(args, flags...)...) })
	if len(requests.Verb("create", "patch", "delete")) == 0 || len(requests.Writes()) > 0 {
		t.Errorf("want dry runs, and no write:\n%s", requests)
	}
	t.Log(result)
	return result
}

const planJudged = `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
actions:
  - name: config
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {colour: red, old: x}}
  - name: policy
    apply:
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: policy}
      spec: {podSelector: {}, ingress: [{ports: [{port: 80}]}]}
  - name: frozen
    recreate: true
    apply: {apiVersion: v1, kind: Secret, metadata: {name: frozen}, immutable: true, stringData: {key: first-key}}
  - name: extra
    apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: extra}}
`

func TestPlanOnTheServerShowsDefaultsAdmissionAndQuotas(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", "spec: {size: 1}")
	h.Webhook("ConfigMap", func(object []byte) (string, error) {
		if bytes.Contains(object, []byte(`"colour":"black"`)) {
			return "", errors.New("no black here")
		}
		if bytes.Contains(object, []byte(`"colour":"blue"`)) {
			return `[{"op": "add", "path": "/data/added", "value": "by the webhook"}]`, nil
		}
		return "[]", nil
	})
	rule := harness.Rule("r", planJudged)
	planOnServer(t, h, rule).OK().Prints(`protocol: "TCP"`, "4 to create")
	h.ExpectAbsent("ConfigMap/config", "NetworkPolicy/policy")

	engine := h.Run(rule)
	h.Await("ServiceAccount/extra", "")
	engine.Stop()
	config, frozen, extra := h.Get("ConfigMap/config"), h.Get("Secret/frozen"), h.Get("ServiceAccount/extra")

	edit := strings.NewReplacer("red, old: x", "blue", "port: 80", "port: 81", "first-key", "second-key",
		"name: extra}", "name: other}").Replace(rule)
	result := planOnServer(t, h, edit).OK().Prints(`+ data.added: "by the webhook"`, `- data.old: "x"`, "port: 81",
		"replace Secret", "1 to create, 2 to change, 1 to delete, 1 to replace.")
	expectNot(t, result, "protocol", "second-key", "at risk")

	planOnServer(t, h, strings.Replace(rule, "red", "black", 1)).Exits(1).Prints("Failed", "no black here")
	planOnServer(t, h, strings.Replace(rule, "port: 80", "port: 99999", 1)).Exits(1).Prints("between 1 and 65535")

	h.Put("ResourceQuota/few", "spec: {hard: {count/serviceaccounts: '0'}}")
	h.SetStatus("ResourceQuota/few", "{hard: {count/serviceaccounts: '0'}, used: {count/serviceaccounts: '1'}}")
	h.Eventually("the quota to take effect", func() error {
		result = planOnServer(t, h, edit)
		if !strings.Contains(result.Stdout, "exceeded quota") {
			return errors.New(result.String())
		}
		return nil
	})
	result.Exits(1)
	h.ExpectUntouched(config, frozen, extra)
}

func TestPlanOnTheServerTriesEvictionsPatchesAndInputs(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	widget, pod := h.Widget("a", "spec: {size: 1}"), h.Pod("web", "labels: {app: a}")
	rule := harness.WidgetRule("r", `
related:
  pods: {apiVersion: v1, kind: Pod}
  settings: {apiVersion: v1, kind: ConfigMap, name: settings, optional: true}
actions:
  - {name: label, patch: {metadata: {labels: {seen: "yes"}}}}
  - {name: evict, delete: related.pods, evict: true}
  - {name: space, apply: {apiVersion: v1, kind: Namespace, metadata: {name: $NS-new}}}
  - {name: inside, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: $NS-new}}}
`)
	planOnServer(t, h, rule).OK().Prints("patch Widget", "evict Pod", "status Widget", "not tried on the API server")
	invalid := h.WriteFile("settings.yaml",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a b: c}}")
	planOnServer(t, h, rule, "--with", invalid).Exits(1).Prints("settings.yaml:1:", "the API server refuses ConfigMap")
	h.ExpectUntouched(widget, pod)
	h.ExpectAbsent("Namespace/$NS-new")
}
