package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// libraryOf returns the YAML of a Library with this name and spec.
func libraryOf(name, spec string) string {
	return strings.Replace(harness.Rule(name, spec), "kind: Rule", "kind: Library", 1)
}

func settingsLibrary(registry string) string {
	return libraryOf("settings", "vars:\n  registry: "+registry+"\n  unused: 1")
}

var workloadLibrary = libraryOf("workload", `
use: {env: settings}
functions:
  labels:
    args: [name]
    value:
      app: ${name}
actions:
  configure:
    args: [image]
    actions:
      - name: config
        apply:
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: ${object.metadata.name}
            labels: ${workload.labels(object.metadata.name)}
          data:
            image: ${env.registry}/${image}`)

var workloadRule = harness.WidgetRule("apps", `
use: [workload]
actions:
  - name: app
    include: workload.configure
    with:
      image: ${object.spec.image}
status:
  config: ${actions.app.config.metadata.name}
finalizer: {}`)

func startWithLibraries(h *harness.Test, flags ...string) *harness.Engine {
	engine := h.NewEngine(workloadRule)
	engine.Flags = flags
	engine.WriteFile("workload.yaml", workloadLibrary)
	engine.WriteFile("settings.yaml", settingsLibrary("one.example"))
	engine.Start()
	return engine
}

func TestAnEditOfALibraryIsAnEditOfItsRules(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := startWithLibraries(h)
	h.Reconcile("a", "image: web")
	h.Expect("ConfigMap/a", `{metadata: {labels: {app: a}}, data: {image: one.example/web}}`)
	h.Expect("Widget/a", `status: {config: a}`)
	first := engine.AwaitState("apps", "Running").Revision

	h.NoWrites(func() {
		engine.WriteFile("settings.yaml", strings.Replace(settingsLibrary("one.example"), "unused: 1", "unused: 2", 1))
	})
	engine.WriteFile("settings.yaml", settingsLibrary("two.example"))
	h.Await("ConfigMap/a", `data: {image: two.example/web}`)
	engine.WriteFile("settings.yaml", settingsLibrary("one.example"))
	engine.AwaitStatus("apps", func(s harness.RuleStatus) bool { return s.Revision == first && s.State == "Running" })
	h.Await("ConfigMap/a", `data: {image: one.example/web}`)
}

func TestABadLibraryLeavesTheLastGoodRevisionRunning(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := startWithLibraries(h)
	h.Reconcile("a", "image: web")
	child := h.Get("ConfigMap/a")
	good := settingsLibrary("one.example")
	for i, bad := range []struct{ text, want string }{
		{text: strings.Replace(good, "registry:", "imageRegistry:", 1), want: "env.registry does not exist"},
		{text: settingsLibrary("${1 +}"), want: "settings.yaml:8:"},
		{text: good + good, want: "two libraries are named"},
		{text: good + "  vars: [", want: "does not parse"},
		{text: "", want: `there is no library "settings"`},
	} {
		engine.WriteFile("settings.yaml", bad.text)
		status := engine.AwaitStatus("apps", func(s harness.RuleStatus) bool { return strings.Contains(s.Message, bad.want) })
		if status.State != "Invalid" || !strings.Contains(status.Message, "apps.yaml:") {
			t.Errorf("want Invalid, with the rule's own position: %+v", status)
		}
		h.Reconcile("a", fmt.Sprintf("image: v%d", i))
		h.Expect("ConfigMap/a", fmt.Sprintf("data: {image: one.example/v%d}", i))
	}

	// The stored text holds what the rule uses of both libraries.
	engine.RemoveFile("workload.yaml")
	engine.Restart()
	h.Reconcile("a", "image: restarted")
	h.Expect("ConfigMap/a", "data: {image: one.example/restarted}")
	h.ExpectKept(child)
	h.AwaitFinalizers("Widget/a", 1)
}

func TestAnEditOfALibraryIsHeld(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	for _, name := range []string{"a", "b"} {
		h.Widget(name, "spec: {image: web}")
	}
	engine := startWithLibraries(h, "--max-deletes=1")
	children := h.AwaitNames("ConfigMap", "app", "a b")
	engine.WriteFile("workload.yaml", strings.Replace(workloadLibrary, "name: ${object", "name: new-${object", 1))
	engine.AwaitState("apps", "Held")
	h.Settle()
	h.ExpectUntouched(children...)
}

func TestLibrariesInConfigMaps(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	putRules(h, "rules", "$INSTANCE", h.Expand(workloadRule))
	putRules(h, "workload", "$INSTANCE", workloadLibrary)
	engine := configMapEngine(h)
	engine.Start()
	engine.AwaitState("apps", "Invalid")

	putRules(h, "settings", "$INSTANCE", settingsLibrary("one.example"))
	h.Reconcile("a", "image: web")
	putRules(h, "settings", "$INSTANCE", settingsLibrary("two.example"))
	h.Await("ConfigMap/a", `data: {image: two.example/web}`)
}

func TestCommandsKnowLibraries(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := startWithLibraries(h)
	h.Reconcile("a", "image: web")
	for name, text := range map[string]string{
		"apps": workloadRule, "workload": workloadLibrary, "settings": settingsLibrary("two.example"),
		"test": `
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata: {name: apps}
spec:
  steps:
    - give:
        Widget $NS/t: {spec: {image: web}}
      expect:
        ConfigMap $NS/t: {data: {image: two.example/web}}`,
	} {
		h.WriteFile("next/"+name+".yaml", text)
	}
	live := func(args ...string) harness.Result {
		return h.Windvane(append(args, "--instance", "$INSTANCE", "-n", "$NS")...)
	}
	h.Windvane("check", "next").OK().Prints("No errors in 1 rule")
	h.Windvane("check", "next/apps.yaml").Exits(1).Prints(`there is no library "workload"`)
	h.Windvane("test", "next").OK()
	h.Windvane("rbac", "next", "--live").OK().Prints("configmaps")
	live("plan", "next").Prints("one.example/web", "two.example/web")
	live("explain", "widget/a").OK().Prints("app.config (apply): done")
	live("eval", "actions.app.config.data.image", "widget/a", "--rule", "apps").OK().Prints("one.example/web")
	live("eval", `workload.labels("x")`, "widget/a", "--rules", "next").OK().Prints("app: x")

	engine.Stop()
	live("release").OK()
	h.AwaitFinalizers("Widget/a", 0)
}

// movableActions is a list of actions whose children and request would each show it if they were made again.
const movableActions = `
- name: marker
  key: ${actions.password.metadata.uid ?? "none"}-${actions.register ?? "none"}
  when: actions.password != nil && actions.register != nil
  apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${NAME}-marker"}}
- name: password
  key: v1
  create: {apiVersion: v1, kind: Secret, metadata: {name: "${NAME}"}, stringData: {password: "${random(16)}"}}
- name: register
  http: {method: POST, url: "URL/${NAME}", key: "${object.metadata.uid}", save: response.json.id}
- wait: object.spec.open
- name: late
  apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${NAME}-late"}}`

func TestMovingActionsMakesNothingAgain(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	endpoint.Answer(http.StatusOK, `{"id": "id-1"}`)
	actions := func(name, indent string) string {
		return strings.NewReplacer("\n", "\n"+indent, "NAME", name, "URL", endpoint.URL).Replace(movableActions)
	}
	rule := func(spec, register string) string {
		return harness.WidgetRule("r", spec+`
finalizer:
  actions:
    - {name: remove, http: {method: DELETE, url: "`+endpoint.URL+`/${`+register+`}"}}`)
	}
	flat := rule("actions:"+actions("object.metadata.name", "  "), "actions.register")
	grouped := rule("actions:\n  - name: net\n    actions:"+actions("object.metadata.name", "      "),
		"actions.net.register")
	included := rule(`use: [lib]
actions:
  - {name: all, include: lib.everything, with: {name: "${object.metadata.name}"}}`, "actions.all.register")

	engine := h.NewEngine(flat)
	engine.WriteFile("lib.yaml", libraryOf("lib", "actions:\n  everything:\n    args: [name]\n    actions:"+
		actions("name", "      ")))
	engine.Flags = []string{"--max-deletes=0"}
	engine.Start()
	h.Reconcile("a", "open: true")
	h.Reconcile("b", "open: true")
	// The passes of b stop before its last child, so a dry run cannot see that child rendered.
	h.Attempt("b", "open: false", "Waiting")
	children := h.AwaitNames("ConfigMap", "windvane.dev/instance", "a-late a-marker b-late b-marker")
	children = append(children, h.Get("Secret/a"), h.Get("Secret/b"))
	password := h.Field("Secret/a", "data.password")

	for _, next := range []string{grouped, included, flat} {
		engine.Load(next)
		h.Settle()
		h.ExpectKept(children...)
		h.NoWrites(engine.Restart)
	}
	if now := h.Field("Secret/a", "data.password"); now != password {
		t.Errorf("the password changed from %s to %s", password, now)
	}

	// The finalizer reads what was saved under the old name, although the moved action never runs.
	engine.Stop()
	h.Delete("Widget/a")
	engine.WriteRule(included)
	engine.Start()
	h.AwaitGone("Widget/a")
	endpoint.ExpectCalls("POST /a", "POST /b", "DELETE /id-1")
}
