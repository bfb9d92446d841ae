package e2e

import (
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// becomeReader switches User to a ServiceAccount that has exactly the permissions that `windvane rbac --reader` prints
// for a rule.
func becomeReader(h *harness.Test, rule string) {
	h.Apply(h.Windvane("rbac", "--reader", h.WriteFile("reader.yaml", rule), "--live", "-n", "$NS", "--service-account",
		"$NS/reader", "--kubeconfig", h.Cluster.Admin.Kubeconfig).OK().Stdout)
	h.AwaitRBAC()
	h.User = h.ServiceAccount("reader")
}

// awaitChildCount waits until the status of an engine's rule has counted its children.
func awaitChildCount(engine *harness.Engine, rule string, children int) {
	engine.AwaitStatus(rule, func(status harness.RuleStatus) bool {
		return status.State == "Running" && status.Children == children
	})
}

const readerRule = `
finalizer: {}
related:
  settings: {apiVersion: v1, kind: ConfigMap, name: settings}
actions:
  - name: record
    http: {method: POST, url: "%s/records", key: one, save: response.json.id}
  - name: migrate
    key: one
    create: {apiVersion: v1, kind: ServiceAccount, metadata: {name: migrate}}
  - name: policy
    apply:
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: policy}
      spec: {podSelector: {}, ingress: [{ports: [{port: 80}]}]}
  - name: deployment
    apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, annotations: {record: "${actions.record}", old: "yes"}}
      spec:
        selector: {matchLabels: {app: a}}
        template:
          metadata: {labels: {app: a}}
          spec:
            hostNetwork: false
            containers: [{name: web, image: "${related.settings.data.image}", resources: {requests: {cpu: 0.5}}}]
  - name: extra
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: extra}, data: {a: b}}
  - name: label
    revert: true
    patch: {metadata: {labels: {seen: "yes"}}}
`

func TestReaderRoleIsEnoughToPlanAndExplain(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	endpoint.Answer(200, `{"id": "record-1"}`)
	h.Put("ConfigMap/settings", "data: {image: 'web:1'}")
	rule := harness.WidgetRule("r", fmt.Sprintf(readerRule, endpoint.URL))
	putRules(h, "rules", "$INSTANCE", h.Expand(rule))
	engine := configMapEngine(h)
	engine.Start()
	h.Reconcile("a", "size: 1")
	awaitChildCount(engine, "r", 4)
	becomeReader(h, rule)

	unknown := []string{
		"unknown Widget/a", "unknown ServiceAccount/migrate", "unknown NetworkPolicy/policy",
	}
	report, text := planOf(t, h, 0, rule)
	report.expect(t, unknown...)
	text.Prints("without the signing key", "rule r: unchanged", "its request is sent if it has changed",
		"it is replaced if its key has changed", "0 to change, 0 to delete, 3 unknown.")

	edit := strings.NewReplacer(`, old: "yes"`, "", "name: extra}", "name: other}", "port: 80", "port: 81").Replace(rule)
	report, _ = planOf(t, h, 0, edit, "--with", h.WriteFile("settings.yaml",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {image: 'web:2'}}"))
	report.expect(t, unknown[0], unknown[1],
		"update NetworkPolicy/policy spec.ingress[0].ports[0].port:80>81 spec.ingress[0].ports[0].protocol:TCP><nil>",
		"update Deployment/web metadata.annotations.old:yes><nil> spec.template.spec.containers[name=web].image:web:1>web:2",
		"create ConfigMap/other", "delete ConfigMap/extra")

	// Whether a changed key makes the revision Held is not guessed.
	report, _ = planOf(t, h, 0, strings.Replace(rule, "    key: one", "    key: two", 1), "--max-deletes=0")
	if got := report.Rules[0]; got.State != "Unknown" || !strings.Contains(got.Message, "without the signing key") {
		t.Errorf("want an unknown verdict: %+v", got)
	}
	planOf(t, h, 1, edit, "--max-deletes=0")

	planReadOnly(t, h, "explain", "widget/a", "--instance-namespace", "$NS").OK().
		Prints("rule r, revision", "deployment (apply): done", "result: Reconciled")
	planReadOnly(t, h, "status").OK().Prints("Running")

	for _, request := range h.Requests().Where(func(r controlplane.Request) bool { return r.Code == 403 }) {
		if request.Resource != "secrets" {
			t.Errorf("the role falls short: %v", request)
		}
	}
	read := h.Requests().Where(func(r controlplane.Request) bool { return r.Resource == "secrets" && r.Code != 403 })
	if len(read) > 0 {
		t.Errorf("the reader has read Secrets: %v", read)
	}
	// tree tries all kinds, and names those that it may not list.
	h.Windvane("tree", "widget/a", "-n", "$NS").OK().Prints("Deployment/web", "NetworkPolicy/policy", "ConfigMap/extra")
	h.Windvane("plan", "planned.yaml", "--server", "-n", "$NS", "--instance", "$INSTANCE").Exits(1).
		Prints("a server-side dry run needs the permission to write")
}

func TestReaderSeesWhatDoesNotDependOnSecrets(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("Secret/login", "stringData: {password: first-pass}")
	rule := harness.WidgetRule("r", `
related:
  login: {apiVersion: v1, kind: Secret, name: login}
actions:
  - name: copy
    apply: {apiVersion: v1, kind: Secret, metadata: {name: copy}, stringData: {a: b}}
  - name: url
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: url}, data: {url: "${secret(related.login, 'password')}"}}
  - name: config
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {colour: red}}
`)
	// The text of a rule from a file is not published.
	engine := h.Run(rule)
	h.Reconcile("a", "size: 1")
	awaitChildCount(engine, "r", 3)
	becomeReader(h, rule)

	report, text := planOf(t, h, 0, strings.Replace(rule, "red", "blue", 1))
	text.Prints("Unknown: copy", `+ data.colour: "blue"`, "whether it would be Held is unknown")
	if report.Summary["change"] != 1 || report.Summary["delete"] != 0 {
		t.Errorf("want one change: %+v", report)
	}
	// Nothing tells the reader where the running revision has put the password.
	_, text = planOf(t, h, 0, strings.Replace(rule, "${secret(related.login, 'password')}", "none", 1))
	text.Prints(`- data.url: "(redacted)"`, `+ data.url: "none"`)
	expectNot(t, text, "first-pass")

	planReadOnly(t, h, "explain", "widget/a").OK().Prints("unknown, as their text is not published: r.")
	planReadOnly(t, h, "explain", "widget/a", "--rules", "reader.yaml").OK().
		Prints("config (apply): done", "result: Unknown")
}
