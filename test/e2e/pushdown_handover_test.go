package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/test/harness"
)

// holdNextList makes the proxy keep back the response to the next list of Widgets. awaitList returns once the API
// server has answered, and deliver passes that answer on.
func holdNextList(h *harness.Test, proxy *harness.Proxy) (awaitList, deliver func()) {
	hold, awaitList, deliver := harness.HoldResponse(h)
	proxy.Inject(harness.Times(1, func(r *http.Request) harness.Fault {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/widgets") && !harness.IsWatch(r) {
			return hold
		}
		return nil
	}))
	return awaitList, deliver
}

// The list of the unfiltered watch is older than what the filtered ones have delivered by the time that it arrives.
func TestAWiderWatchTakesOverOnlyOnceItHasCaughtUp(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	h.Widget("a", "")
	h.Put("Gadget/reader", "")
	engine := h.Run(harness.Rule("parent", guardLabelled), harness.Rule("looking", `
watch: {apiVersion: test.example/v1, kind: Gadget, namespace: $NS}
related: {items: {apiVersion: test.example/v1, kind: Widget, selector: managed}}
actions:
  - name: each
    forEach: related.items
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "item-${item.metadata.name}"}}`))
	awaitWatches(h, "widgets", "managed|")

	awaitList, deliver := holdNextList(h, proxy)
	engine.WriteRule(harness.WidgetRule("all", "actions: [{log: '${object.spec}'}]"))
	awaitList()
	h.Patch("Widget/a", "metadata: {labels: {managed: 'true'}}")
	ofParent, ofItem := h.Await("ConfigMap/a", ""), h.Await("ConfigMap/item-a", "")
	proxy.HoldWatches("widgets")
	deliver()
	h.Settle()
	proxy.Heal()
	awaitWatches(h, "widgets", "|")
	engine.AwaitState("all", "Running")
	h.Settle()
	h.ExpectUntouched(ofParent, ofItem)
}

func TestANewRevisionStartsOnlyOnceItsWatchesHaveCaughtUp(t *testing.T) {
	t.Parallel()
	const (
		actions = `
actions:
  - name: each
    forEach: 1..%s.spec.count
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "item-${item}"}}`
		widgets = "{apiVersion: test.example/v1, kind: Widget, namespace: $NS, selector: managed}"
	)
	ofParent := "watch: " + widgets + fmt.Sprintf(actions, "object")
	ofLookup := "watch: {apiVersion: test.example/v1, kind: Gadget, namespace: $NS}\n" +
		"related: {widgets: " + widgets + "}" + fmt.Sprintf(actions, "related.widgets[0]")
	for name, c := range map[string]struct{ spec, old, new string }{
		"the selector of the parents": {ofParent, "selector: managed", "selector: managed=$NS"},
		"the selector of a look-up":   {ofLookup, "selector: managed", "selector: managed=$NS"},
		"the namespace":               {ofParent, "namespace: $NS, selector: managed", "selector: managed=$NS"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			proxy := h.UseProxy()
			h.Widget("a", "metadata: {labels: {managed: $NS}}\nspec: {count: 1}")
			h.Put("Gadget/reader", "")
			engine := h.Run(harness.Rule("r", c.spec))
			h.Await("ConfigMap/item-1", "")
			before := engine.Status()["r"].Revision

			awaitList, deliver := holdNextList(h, proxy)
			engine.WriteRule(harness.Rule("r", strings.Replace(c.spec, c.old, c.new, 1)))
			awaitList()
			h.Patch("Widget/a", "spec: {count: 2}")
			fresh := h.Await("ConfigMap/item-2", "")
			proxy.HoldWatches("widgets")
			deliver()
			h.Consistently("the child that the list does not ask for", time.Second, func() error {
				_, err := h.Client.Get(h.Context(), "ConfigMap/item-2")
				return err
			})
			proxy.Heal()
			engine.AwaitStatus("r", func(s harness.RuleStatus) bool { return s.Revision != before })
			h.Settle()
			h.ExpectUntouched(fresh)
		})
	}
}
