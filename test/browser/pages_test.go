//go:build browser

package browser

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

var webapp = harness.Rule("webapp", `
watch: {apiVersion: example.com/v1, kind: WebApp}
define:
  spec: {type: object, properties: {image: {type: string}}}
  status: {type: object, properties: {available: {type: integer}}}
related:
  settings: {apiVersion: v1, kind: ConfigMap, name: settings}
actions:`+harness.DeploymentAction("deployment",
	`{name: web, image: "${related.settings.data.registry}/${object.spec.image}"}`)+`
  - name: available
    wait: ready(actions.deployment)
    message: the Deployment is not available
    timeout: 5s
  - name: service
    when: related.settings.data.expose == "true"
    apply:
      apiVersion: v1
      kind: Service
      metadata: {name: "${object.metadata.name}"}
      spec: {clusterIP: None, selector: {app: "${object.metadata.name}"}}
status:
  available: ${actions.deployment.status.availableReplicas ?? 0}`+harness.Ready)

func putRule(h *harness.Test, name, text string) {
	h.Put("ConfigMap/ops/"+name,
		fmt.Sprintf("{metadata: {labels: {windvane.dev/rules: platform}}, data: {rule.yaml: %q}}", text))
}

// shop starts a few rules and some WebApps, of which only checkout does not become available.
func shop(t *testing.T) (*harness.Test, *harness.UI) {
	h := suite.Isolated(t, controlplane.Options{NoControllers: true})
	h.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: ops}}")
	h.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/team: retail}}}")
	h.Put("ConfigMap/shop/settings", `data: {registry: registry.example, expose: "true"}`)
	putRule(h, "webapp", webapp)
	for _, name := range []string{"namespace-bootstrap", "secret-mirror"} {
		putRule(h, name, h.ReadFile("examples/"+name+"/rule.yaml"))
	}
	engine := h.NewEngine()
	engine.Instance, engine.Namespace = "platform", "ops"
	engine.Rules, engine.Flags = "", []string{"--configmaps", "--max-deletes=3"}
	engine.Start()
	h.AwaitKind("WebApp")
	for _, name := range []string{"cart", "catalog", "checkout", "search", "storefront"} {
		h.Put("WebApp/shop/"+name, "spec: {image: "+name+"}")
		h.Await("Deployment/shop/"+name, "kind: Deployment")
		if name != "checkout" {
			h.RollOut("Deployment/shop/" + name)
			h.AwaitResult("WebApp/shop/"+name, "Reconciled")
		}
	}
	h.AwaitResult("WebApp/shop/checkout", "Stalled")
	return h, h.StartUI("--instance", "platform", "-n", "ops")
}

func TestTheKeyboardLeadsToTheStuckObjectAndThePageFollows(t *testing.T) {
	h, ui := shop(t)
	b := openTab(t, h, ui)
	b.shows("1 object needs attention", "Stalled shop/checkout", "the Deployment is not available")
	b.await(`location.search === "" && document.cookie === ""`, "true")
	b.look("overview")

	b.press("j" + kb.Enter)
	b.shows("Deployment checkout NotReady", "ready(actions.deployment) is false")
	b.look("object")
	b.press("u")
	b.shows("Does, in order", "1 Stalled", "OK shop/cart")
	b.look("rule")

	// A search is kept in the address, and survives updates of the page, as do the focus and an open section.
	b.run(chromedp.Click(chromedp.CSS("#text summary")))
	b.press("/check")
	b.await(`location.search + " " + document.querySelectorAll("#list tbody tr").length`, "?q=check 1")
	b.press(kb.ArrowDown)
	h.Put("WebApp/shop/check-first", "spec: {image: first}")
	h.RollOut("Deployment/shop/checkout")
	b.shows("OK shop/checkout", "shop/check-first")
	b.await(`[document.activeElement.innerText, search.value, text.open]`, "shop/checkout,check,true")
	b.run(chromedp.Reload())
	b.await(`search.value + " " + document.querySelectorAll("#list tbody tr").length`, "check 2")

	// The count on a node of the graph leads to the objects that have stopped there.
	b.run(chromedp.Click(chromedp.CSS(".stopped")))
	b.await(`search.value + " " + document.querySelector("#list tbody").innerText`, "at:available", "check-first")

	putRule(h, "webapp", strings.Replace(webapp, `== "true"`, `== "yes"`, 1))
	b.shows("See what is held")
	b.press("j" + kb.Enter)
	b.shows(`+ when: related.settings.data.expose == "yes"`, "delete Service shop/cart")
	b.look("held")

	ui.Process.Kill()
	b.await("document.body.innerText", "Disconnected from windvane ui", "delete Service shop/cart")
	b.look("disconnected")
}

func TestTextFromObjectsStaysTextInUpdates(t *testing.T) {
	h := suite.Test(t)
	b := openTab(t, h, h.StartUI())
	b.shows("No engine has run here")
	b.look("empty")
	h.Run(harness.WidgetRule("r", `actions: [{fail: "${object.spec.note}"}]`))
	const markup = `<img id=made src=/x><script>document.title = 1</script>`
	h.Attempt("a", fmt.Sprintf("note: %q", markup+strings.Repeat("long", 200)), "Failed")
	b.shows(markup)
	b.await(`document.querySelectorAll("#made, main script").length + " " + document.title`, "0 Windvane")
	b.look("failing")
}

func TestEveryExampleIsDrawnAmongAHundredRules(t *testing.T) {
	h := suite.Isolated(t, controlplane.Options{NoControllers: true})
	examples, err := filepath.Glob(h.Path("examples/*/*.yaml"))
	h.Must(err)
	engine := h.NewEngine()
	for _, path := range examples {
		switch text := h.ReadFile(path); filepath.Base(path) {
		case "crds.yaml":
			_, err := h.Client.Apply(h.Context(), text)
			h.Must(err)
		case "rule.yaml":
			engine.WriteFile(filepath.Base(filepath.Dir(path))+".yaml", text)
		}
	}
	for i := range 100 {
		engine.WriteRule(harness.RuleFor(fmt.Sprintf("team-%03d", i), "actions: [{log: hello}]"))
	}
	engine.Launch()
	engine.AwaitState("team-099", "Running")
	engine.AwaitState("webapp", "Running")
	b := openTab(t, h, h.StartUI())
	b.shows("1 to 100 of")
	b.look("hundred")
	b.run(chromedp.Click(chromedp.CSS("a[rel=next]")))
	b.shows("101 to", "team-099")

	drawn := 0
	for name, status := range engine.Status() {
		if status.State == "Running" && !strings.HasPrefix(name, "team-") {
			b.open("/rules/" + name)
			b.shows("Does, in order")
			b.look("example-" + name)
			drawn++
		}
	}
	if drawn < 10 {
		t.Errorf("only %d examples run: %+v", drawn, engine.Status())
	}
}

func TestARolloutShowsItsProgress(t *testing.T) {
	h := suite.Test(t)
	rule := harness.WidgetRule("sites", `
rollout:
  steps: [{selector: env=dev, pause: manual}, {percent: 50}]
  maxUnready: 2
  timeout: 3s
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}"}
      data: {version: one}
  - {name: check, wait: 'actions.config.data.version == "one" || object.spec.fragile != true'}`)
	engine := h.Run(rule)
	h.Widget("dev", "{metadata: {labels: {env: dev}}, spec: {size: 1}}")
	h.AwaitResult("Widget/dev", "Reconciled")
	for i := range 9 {
		h.Reconcile(fmt.Sprint("prod-", i), "fragile: true")
	}
	b := openTab(t, h, h.StartUI())
	b.open("/rules/sites")

	engine.WriteRule(strings.Replace(rule, "version: one", "version: two", 1))
	b.shows("RollingOut", "env=dev Paused", "50% Pending", "1 of 10 objects moved")
	b.run(chromedp.Click(chromedp.CSS("#edit summary")))
	b.shows("+ data: {version: two}")
	h.Windvane("rollout", "promote", "sites", "--instance", "$INSTANCE", "-n", "$NS").OK()
	b.shows("is halted in step 2", "env=dev Done", "50% Halted", "3 of 10 objects moved", "Widget $NS/prod-")
	b.look("rollout")
	// The first row is that of an object which has moved, and is explained with the candidate.
	b.press("j" + kb.Enter)
	b.shows("A dry run of "+engine.Status()["sites"].Revision, "waiting check")
}

func TestGroupsAreDrawnAsFrames(t *testing.T) {
	h := suite.Test(t)
	h.Put("ConfigMap/zones", "data: {all: 'east,west'}")
	h.Run(`
apiVersion: windvane.dev/v1alpha1
kind: Library
metadata: {name: parts}
spec:
  actions:
    config:
      args: [zone]
      actions:
        - {name: map, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "part-${zone}"}}}
        - {name: open, wait: zone == "east"}
` + harness.WidgetRule("zones", `
use: [parts]
related:
  zones: {apiVersion: v1, kind: ConfigMap, name: zones}
actions:
  - {name: first, log: hello}
  - name: edge
    forEach: commaList(related.zones.data.all)
    actions:
      - {name: part, include: parts.config, with: {zone: "${item}"}}
      - {name: done, event: {reason: Done, message: "${item}"}}
hooks:
  deleted: [{log: gone}]`))
	h.Attempt("a", "size: 1", "Waiting")
	b := openTab(t, h, h.StartUI())
	b.open("/rules/zones")
	b.shows("Waiting $NS/a")
	b.await(`[...document.querySelectorAll(".frame")].map((frame) => frame.textContent)`,
		"edge forEach: commaList(related.zones", "edge.part include: parts.config", "hooks.deleted")
	b.await(`document.querySelector(".stopped").parentElement.textContent`, "edge.part.open", "1 Waiting")
	b.await(`"reads " + document.querySelectorAll(".edge.read").length`, "reads 2")
	b.look("groups")
	b.press("j" + kb.Enter)
	b.shows("ConfigMap part-east", "ConfigMap part-west", "edge.part.open")
	b.look("groups-object")
}
