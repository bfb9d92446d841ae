package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/test/harness"
)

const explainSpec = `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS, selector: tier=web}
match: object.spec.size > 2
related:
  settings: {apiVersion: v1, kind: ConfigMap, name: "${object.spec.settings}"}
  unused: {apiVersion: v1, kind: Service, selector: app=a}
actions:
  - name: account
    apply:
      apiVersion: v1
      kind: ServiceAccount
      metadata: {name: "${object.metadata.name}", labels: {colour: "${related.settings.data.colour}"}}
  - name: big
    when: object.spec.size > 100
    log: it is big
  - name: aged
    wait: elapsed(object.metadata.creationTimestamp, "1h")
  - name: last
    log: it is old
`

func explainSetUp(t *testing.T) (h *harness.Test, rule string) {
	h = suite.Test(t)
	h.Put("ConfigMap/settings", "data: {colour: red}")
	h.Widget("a", "{metadata: {labels: {tier: web}}, spec: {size: 3, settings: settings}}")
	return h, harness.Rule("r", explainSpec)
}

func TestExplainGivesTheReasons(t *testing.T) {
	t.Parallel()
	h, rule := explainSetUp(t)
	h.Widget("small", "{metadata: {labels: {tier: web}}, spec: {size: 1}}")
	h.Widget("db", "{metadata: {labels: {tier: db}}, spec: {size: 3}}")
	h.Widget("lost", "{metadata: {labels: {tier: web}}, spec: {size: 3, settings: absent}}")
	h.Windvane("explain", "widget/a", "-n", "$NS").Exits(1).Prints("no instance", "--rules")
	planReadOnly(t, h, "explain", "widget/a", "--rules", h.WriteFile("r.yaml", rule)).OK().
		Prints("+ create ServiceAccount", `colour: "red"`, "has not been asked")

	h.Run(rule, harness.Rule("gadgets",
		"watch: {apiVersion: test.example/v1, kind: Gadget, namespace: $NS}\nactions: [{log: hello}]"))
	h.Await("ServiceAccount/a", "")
	for argument, texts := range map[string][]string{
		"widget/a": {
			"watch: selects it", "match: true", "object.spec.size = 3", "finds ConfigMap $NS/settings",
			"related.unused: not read", "account (apply): done\n  big (log): skipped",
			"aged (wait): waiting for elapsed", "last (log): not reached", "result: Waiting", "next pass: at ",
			"do not watch Widget: gadgets",
		},
		"widget/small": {"match: false: object.spec.size > 2", "object.spec.size = 1", "result: Unmatched"},
		"widget/db":    {"does not select it", `label tier is "db"`},
		"widget/lost":  {"finds nothing", "account (apply): waiting", "absent"},
		"sa/a": {
			"is marked by rule r of instance $INSTANCE, for Widget $NS/a",
			"No rule watches ServiceAccount in the instance $INSTANCE.",
		},
	} {
		for i := range texts {
			texts[i] = h.Expand(texts[i])
		}
		t.Log(planReadOnly(t, h, "explain", argument).OK().Prints(texts...))
	}

	var report struct {
		Rules []struct {
			Matched bool
			WakeAt  time.Time
			Changes []planChange
			Actions []struct{ Name, Outcome string }
		}
	}
	planReadOnly(t, h, "explain", "widget/a", "-o", "json").OK().JSON(&report)
	got, want := report.Rules[0], h.Get("Widget/a").GetCreationTimestamp().Add(time.Hour)
	settled := got.Matched && len(got.Changes) == 0
	waits := got.WakeAt.Equal(want) && len(got.Actions) == 4 && got.Actions[2].Outcome == "waiting"
	if !settled || !waits {
		t.Errorf("want a settled match that waits until %s: %+v", want, got)
	}
	h.Windvane("explain", "widget/none", "-n", "$NS").Exits(1).Prints("not found")
	h.Windvane("explain", "widget").Exits(2).Prints("KIND/NAME")
}

func TestExplainListsHooks(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", "{metadata: {labels: {tier: web}}, spec: {size: 3}}")
	h.Widget("small", "{metadata: {labels: {tier: db}}, spec: {size: 1}}")
	path := h.WriteFile("r.yaml", harness.Rule("r", `
watch:
  - {apiVersion: test.example/v1, kind: Widget, namespace: $NS, selector: tier=db}
  - apiVersion: test.example/v1
    kind: Widget
    namespace: $NS
    selector: tier=web
    triggers: {modified: changed("spec.size")}
match: object.spec.size > 2
hooks:
  errored: [log: failed]
  modified:
    - {name: grown, when: object.spec.size > old.spec.size, delete: object}`))
	planReadOnly(t, h, "explain", "widget/a", "--rules", path).OK().Prints(`
  hooks.modified: when the object changes, if changed("spec.size")
      grown (delete), if object.spec.size > old.spec.size
  hooks.errored: on each new failure
      hooks.errored[0] (log)
`)
	planReadOnly(t, h, "explain", "widget/small", "--rules", path).OK().
		Prints("changes; not while it does not match\n", "on each new failure\n")

	var report struct {
		Rules []struct {
			Hooks []struct {
				Event, Trigger string
				Actions        []struct{ Verb string }
			}
		}
	}
	planReadOnly(t, h, "explain", "widget/a", "--rules", path, "-o", "json").OK().JSON(&report)
	got, want := fmt.Sprint(report.Rules[0].Hooks), `[{modified changed("spec.size") [{delete}]} {errored  [{log}]}]`
	if got != want {
		t.Errorf("got the hooks %s, want %s", got, want)
	}
}

func TestExplainRefusesARuleThatRunWould(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("ConfigMap/a", "data: {colour: red}")
	path := h.WriteFile("r.yaml",
		harness.Rule("r", "watch: {apiVersion: v1, kind: ConfigMap, namespace: $NS}\nmatch: object.dtaa.colour != nil"))
	planReadOnly(t, h, "explain", "cm/a", "--rules", path).Exits(1).Prints("r.yaml:8:", `did you mean "data"?`)
}

func TestExplainListsNoWholeKind(t *testing.T) {
	t.Parallel()
	h, rule := explainSetUp(t)
	other := h.NewNamespace("other")
	rule = strings.Replace(rule, "namespace: $NS, selector: tier=web", "selector: tier=$NS", 1)
	engine := h.NewEngine(rule + "  finalizer: {}\n")
	engine.Namespace = other
	h.Patch("Widget/a", "metadata: {labels: {tier: $NS}}")
	engine.Start()
	h.Await("ServiceAccount/a", "")
	engine.Stop()
	requests := h.During(func() {
		h.Windvane("explain", "widget/a", "-n", "$NS", "--instance", "$INSTANCE", "--instance-namespace", other).OK().
			Prints("account (apply): done\n  big")
	})
	for _, request := range requests.Verb("list", "watch") {
		if request.Namespace == "" || !strings.Contains(request.URI, "Selector=") {
			t.Errorf("want every list narrowed by a namespace and a selector: %s", request.URI)
		}
	}
}

func TestExplainUsesTheCallersPermissions(t *testing.T) {
	t.Parallel()
	h, rule := explainSetUp(t)
	path := h.WriteFile("r.yaml", rule+"  serviceAccount: $NS/mighty\n")
	h.User = h.ServiceAccount("reader")
	grant := func(resources string) {
		h.Put("Role/reader", "rules: [{apiGroups: ['', test.example], verbs: [get], resources: ["+resources+"]}]")
	}
	grant("widgets")
	h.Put("RoleBinding/reader", `
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: reader, namespace: $NS}]`)
	expect := func(texts ...string) {
		h.Eventually("the permissions to take effect", func() error {
			result := h.Windvane("explain", "widget/a", "-n", "$NS", "--rules", path)
			for _, text := range texts {
				if result.Code != 0 || !strings.Contains(result.String(), text) {
					return fmt.Errorf("want %q in: %s", text, result)
				}
			}
			return nil
		})
	}
	expect("may not read the instance's ledger", "match: true", "account (apply): unknown", "cannot get configmaps")
	grant("widgets, configmaps, serviceaccounts")
	expect("+ create ServiceAccount", "some children may be missing")
	h.Windvane("explain", "widget/a", "-n", "$NS").Exits(1).Prints("secrets")
}

func TestExplainShowsAFailureThatOnlyTheEngineMeets(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("r", `
actions:
  - name: service
    apply:
      apiVersion: v1
      kind: Service
      metadata: {name: "${object.metadata.name}"}
      spec: {ports: [{port: "${object.spec.port}"}]}`))
	h.Reconcile("good", "port: 80")
	h.Attempt("bad", "port: 70000", "Failed")
	awaitStuck(h, "bad=Failed")
	const failed = "the engine's last pass failed: "
	engine.Stop() // Its retries would count as writes of the command.
	planReadOnly(t, h, "explain", "widget/bad").OK().Prints(failed, "must be between 1 and 65535")
	if result := planReadOnly(t, h, "explain", "widget/good").OK(); strings.Contains(result.Stdout, failed) {
		t.Errorf("the failure is another object's: %v", result)
	}
}
