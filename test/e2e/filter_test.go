package e2e

import (
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestWatchFilters(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("one", "team: $NS")
	h.NewNamespace("two")
	h.Widget("a", `{metadata: {labels: {app: x, tier: web}}, spec: {node: n1, size: 1}}`)
	h.Widget("b", `{metadata: {labels: {app: x, tier: db}}, spec: {node: n1, size: 2}}`)
	h.Widget("c", `{metadata: {labels: {test: $NS}}, spec: {node: n2, size: 1}}`)
	h.Put("Widget/$NS-one/d", `metadata: {labels: {app: x, tier: web, test: $NS}}`)
	h.Put("Widget/$NS-two/e", "")
	h.Put("Gadget/a", "")

	const widgets = "apiVersion: test.example/v1, kind: Widget, "
	const local = widgets + "namespace: $NS, "
	cases := []struct{ rule, watch, first, then string }{
		{"name", "{" + local + "name: a}", "widget-a", "widget-a"},
		{"names", "{" + local + "names: [a, c, f]}", "widget-a widget-c", "widget-a widget-c widget-f"},
		{"namespaces", "{" + widgets + "namespace: [$NS-one, $NS-two]}", "widget-d widget-e", "widget-d widget-e"},
		{"everywhere", "{" + widgets + "selector: test=$NS}", "widget-c widget-d", "widget-d"},
		{"team", "{" + widgets + "namespaceSelector: {team: $NS}}", "widget-d", "widget-e"},
		{"text", "{" + local + `selector: "app=x,tier in (web,cache)"}`, "widget-a", "widget-b"},
		{"map", "{" + local + "selector: {app: x, tier: db}}", "widget-b", ""},
		{
			"structured",
			"{" + local + `selector: {
  matchLabels: {app: x},
  matchExpressions: [{key: tier, operator: NotIn, values: [web]}]}}`,
			"widget-b", "widget-a widget-b",
		},
		{"fields", "{" + local + "fields: {spec.node: n1, spec.size: 1}}", "widget-a", "widget-a widget-c"},
		{
			"sources", `
  - {` + local + `name: a}
  - {` + local + `selector: tier=web}
  - {apiVersion: test.example/v1, kind: Gadget, namespace: $NS}`,
			"gadget-a widget-a", "gadget-a widget-a",
		},
	}
	var rules []string
	for _, c := range cases {
		rules = append(rules, harness.Rule(c.rule, `
watch: `+c.watch+`
actions:
  - name: seen
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: `+c.rule+`.${lower(object.kind)}-${object.metadata.name}
        namespace: $NS
`))
	}
	h.Run(rules...)
	var first, then []string
	for _, c := range cases {
		for _, name := range strings.Fields(c.first) {
			first = append(first, c.rule+"."+name)
		}
		for _, name := range strings.Fields(c.then) {
			then = append(then, c.rule+"."+name)
		}
	}
	h.AwaitNames("ConfigMap", "", first...)
	stays := h.Get("ConfigMap/sources.widget-a")

	h.Patch("Widget/a", `metadata: {labels: {tier: null}}`)
	h.Patch("Widget/b", `metadata: {labels: {tier: cache}}`)
	h.Patch("Widget/c", `{metadata: {labels: null}, spec: {node: n1}}`)
	h.Widget("f", "")
	h.Patch("Namespace/$NS-one", `metadata: {labels: {team: null}}`)
	h.Patch("Namespace/$NS-two", `metadata: {labels: {team: $NS}}`)
	h.Settle()
	h.AwaitNames("ConfigMap", "", then...)
	// Another watch entry still selects this child's parent.
	h.ExpectKept(stays)
}

func TestMatchDecidesWhoHasChildren(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("Gadget/limit", `spec: {least: 2}`)
	engine := h.Run(harness.WidgetRule("large", `
match: object.spec.size >= related.limit.spec.least
related:
  limit: {apiVersion: test.example/v1, kind: Gadget, name: limit}
actions:
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}}
`))
	small := h.Widget("small", `spec: {size: 1}`)
	for _, name := range []string{"shrinks", "breaks", "later"} {
		h.Reconcile(name, "size: 2")
	}
	breaks, later := h.Get("ConfigMap/breaks"), h.Get("ConfigMap/later")

	// The match expression fails for this Widget, which must not be treated as false.
	h.Patch("Widget/breaks", `spec: {size: null}`)
	h.Patch("Widget/shrinks", `spec: {size: 1}`)
	h.AwaitGone("ConfigMap/shrinks")
	engine.AwaitLog("breaks", "??")

	// While the related object is missing, no object starts or stops matching.
	h.Delete("Gadget/limit")
	h.Settle()
	h.Widget("new", `spec: {size: 5}`)
	h.Settle()
	h.ExpectAbsent("ConfigMap/new", "ConfigMap/small")
	h.ExpectKept(breaks, later)
	h.ExpectUntouched(small)

	engine.Kill()
	h.Put("Gadget/limit", `spec: {least: 3}`)
	engine.Start()
	h.AwaitNames("ConfigMap", "", "breaks", "new")
}

func TestOnlyFieldsThatARuleReadsStartAPass(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.Rule("sizes", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
actions:
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {size: "${object.spec.size}"}}
`))
	h.Widget("a", `spec: {size: 1}`)
	h.Await("ConfigMap/a", "")
	passes := engine.CountPasses("sizes")
	passes(0, func() {
		h.Patch("Widget/a", `{metadata: {annotations: {note: x}}, spec: {colour: red}}`)
		h.SetStatus("Widget/a", `heartbeat: 1`)
	})
	passes(1, func() { h.Patch("Widget/a", `spec: {size: 2}`) })
	h.Expect("ConfigMap/a", `data: {size: "2"}`)
}

func TestUnmatchedObjectsGetAPassOnlyForWhatTheyLeft(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.Rule("large", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
match: object.spec.size > 5
actions:
  - name: child
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}"}}
`))
	h.Widget("small", `spec: {size: 1}`)
	h.Widget("shrinks", `spec: {size: 9}`)
	h.Await("ConfigMap/shrinks", "")

	engine.CountPasses("large")(0, func() { h.Widget("small", `spec: {size: 2}`) })

	engine.Kill()
	h.Widget("shrinks", `spec: {size: 1}`)
	engine.Start()
	h.AwaitGone("ConfigMap/shrinks")

	h.Widget("small", `spec: {size: 9}`)
	h.Await("ConfigMap/small", "")
}
