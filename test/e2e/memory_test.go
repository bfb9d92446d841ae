package e2e

import (
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// overLimit is what a pass says that does not fit in a third of the GOMEMLIMIT of runWithLittleMemory.
const overLimit = "the pass needs more than 20 MiB of memory"

func runWithLittleMemory(h *harness.Test, rules ...string) *harness.Engine {
	engine := h.NewEngine(rules...)
	engine.Env = []string{"GOMEMLIMIT=60MiB"}
	engine.Start()
	return engine
}

// textSpec returns the fields of a spec with a number of items, and a text of 100 kB.
func textSpec(items int) string {
	return fmt.Sprintf("items: %d, text: %s", items, strings.Repeat("x", 100_000))
}

func TestAPassThatNeedsTooMuchMemoryFailsAndDoesNothing(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	const (
		each   = "actions:\n  - name: each\n    forEach: 1..object.spec.items\n    "
		text   = `"${item} ${object.spec.text}"`
		config = `apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${object.metadata.name}-${item}"}, `
		secret = `apply: {apiVersion: v1, kind: Secret, metadata: {name: "${object.metadata.name}-${item}"}, `
	)
	cases := map[string]struct{ spec, message string }{
		"text":       {each + config + `data: {a: ` + text + `}}`, overLimit},
		"expression": {each + config + `data: {a: "${upper(object.spec.text)}"}}`, overLimit},
		"secret":     {each + secret + `stringData: {a: ` + text + `}}`, overLimit},
		"patch":      {each + `patch: {spec: {copy: ` + text + `}}`, overLimit},
		"request":    {each + `http: {url: "` + endpoint.URL + `/${item}", json: "${object.spec.text}"}`, overLimit},
		"var": {`vars: {all: "${map(1..object.spec.items, upper(object.spec.text))}"}
actions: [{log: "${len(vars.all)}"}]`, overLimit},
		"repeated": {`actions: [{name: one, patch: {spec: {copies: "${map(1..object.spec.items, object.spec.text)}"}}}]`,
			"the value is over the limit of 32 MiB"},
	}
	var rules []string
	for name, c := range cases {
		rules = append(rules, harness.RuleFor(name, c.spec))
	}
	runWithLittleMemory(h, rules...)
	for name, c := range cases {
		h.Attempt(name, textSpec(350), "Failed", c.message)
	}
	endpoint.ExpectCalls()
	h.ExpectAbsent("ConfigMap/text-1", "ConfigMap/expression-1", "Secret/secret-1")

	h.Reconcile("text", "items: 2")
	children := h.Get("ConfigMap/text-2")
	h.Attempt("text", "items: 350", "Failed", overLimit)
	h.ExpectUntouched(children)
}

func TestWhatItemsShareCountsOnce(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	runWithLittleMemory(h, harness.WidgetRule("copies", `
actions:
  - name: copies
    forEach: 1..object.spec.items
    apply:
      apiVersion: v1
      kind: Secret
      metadata: {name: "copy-${item}"}
      stringData:
        whole: ${object.spec.text}
        part: ${split(upper("x," + object.spec.text), ",")[0]}
`))
	h.Reconcile("a", textSpec(220))
	h.Expect("Secret/copy-220", "data: {part: WA==}")
}

func TestALookUpThatIsTooLargeFailsThePass(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	// Each of these takes 8 MB once it is decoded.
	for _, name := range []string{"a", "b", "c"} {
		h.Put("Gadget/"+name, "spec: {list: ["+strings.Repeat("{a: 1},", 20_000)+"]}")
	}
	runWithLittleMemory(h, harness.WidgetRule("count", `
related:
  gadgets: {apiVersion: test.example/v1, kind: Gadget, where: item.metadata.name in object.spec.names}
actions:
  - name: total
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: total}
      data: {sum: "${sum(related.gadgets, sum(.spec.list, .a))}"}
`))
	h.Attempt("w", "names: [a, b, c]", "Failed", "related.gadgets", overLimit)
	h.AwaitEvent("reason: Failed", overLimit)
	// What where rejects is not kept.
	h.Reconcile("w", "names: [c]")
	h.Expect("ConfigMap/total", `data: {sum: "20000"}`)
}

func TestLargePassesTakeTurnsAndHoldUpNoSmallOne(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	release := endpoint.Hold()
	engine := runWithLittleMemory(h, harness.WidgetRule("turns", `
vars:
  all: ${map(1..object.spec.items, upper(object.spec.text))}
actions:
  - name: tell
    when: len(vars.all) > 1
    http: {method: GET, url: "`+endpoint.URL+`/${object.metadata.name}"}
`))
	large := []string{"a", "b", "c"}
	for _, name := range large {
		h.Widget(name, "spec: {"+textSpec(150)+"}")
	}
	endpoint.AwaitCalls(1)
	h.AwaitAtLeast("passes that found no room", 2, func() int {
		return int(engine.Metrics().Sum("windvane_passes_total", "result=Stale"))
	})
	h.Reconcile("small", textSpec(1))
	if calls := endpoint.Calls(); len(calls) != 1 {
		t.Fatalf("%d large passes run at once", len(calls))
	}

	release()
	for _, name := range large {
		h.AwaitResult("Widget/"+name, "Reconciled")
	}
}

func TestLargeObjectsThatTheCacheCannotHoldAreReadWhenNeeded(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	// Together these are larger than what a watch keeps of large objects.
	const count = 20
	padding := strings.Repeat("x", 900_000)
	for i := range count {
		h.Put(fmt.Sprintf("ConfigMap/large-%02d", i), "metadata: {labels: {large: 'yes'}}\ndata: {text: "+padding+"}")
	}
	engine := h.Run(harness.Rule("lengths", `
watch: {apiVersion: v1, kind: ConfigMap, namespace: $NS, selector: large}
actions:
  - name: length
    apply:
      apiVersion: test.example/v1
      kind: Gadget
      metadata: {name: "${object.metadata.name}"}
      spec: {length: "${len(object.data.text)}"}
`))
	for i := range count {
		h.Await(fmt.Sprintf("Gadget/large-%02d", i), "spec: {length: 900000}")
	}
	h.NoWrites(engine.Restart)

	requests := h.During(func() {
		h.Patch("ConfigMap/large-00", "data: {text: a"+padding+"}")
		h.Patch("ConfigMap/large-19", "data: {text: a"+padding+"}")
		h.Await("Gadget/large-00", "spec: {length: 900001}")
		h.Await("Gadget/large-19", "spec: {length: 900001}")
	})
	if gets := requests.Verb("get").Resource("configmaps"); len(gets) == 0 || len(gets.Named("large-00")) > 0 {
		t.Errorf("want a GET of the last object only, got %s", gets)
	}
	h.Delete("ConfigMap/large-19")
	h.AwaitGone("Gadget/large-19")
}

func TestABulkPatchKeepsOnlyWhatItReadsOfItsTargets(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	for i := range 25 {
		h.Put(fmt.Sprint("ConfigMap/large-", i), "data: {text: "+strings.Repeat("x", 900_000)+"}")
	}
	runWithLittleMemory(h, harness.WidgetRule("label", `
related: {all: {apiVersion: v1, kind: ConfigMap}}
actions:
  - {name: first, target: related.all, patch: {metadata: {labels: {first: "yes"}}}}
`))
	h.Reconcile("w", "size: 1")
}
