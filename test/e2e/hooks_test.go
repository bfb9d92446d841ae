package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestHooksRunOnceForEachEventInOrder(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	hook := func(event, body string) string {
		return fmt.Sprintf(`  %[1]s:
    - name: %[1]s
      http: {method: POST, url: "%[2]s/%[1]s/${object.metadata.name}", body: %[3]q}
`, event, endpoint.URL, body)
	}
	h.Widget("early", `spec: {size: 1}`)
	h.Run(harness.Rule("events", `
watch:
  apiVersion: test.example/v1
  kind: Widget
  namespace: $NS
  selector: '!hidden'
  triggers: {modified: 'changed("spec.size")'}
match: '!object.spec.ignored'
actions:
  - fail: hooks run whatever the pass does
hooks:
`+hook("added", "${object.spec.size}")+hook("modified", "${old.spec.size}>${object.spec.size}")+
		hook("deleted", "${object.spec.size}")+hook("generic", "${object.spec.size}")))

	// None of these changes is an event of a matching object, so no hook runs.
	h.Widget("ignored", `spec: {size: 1, ignored: true}`)
	h.Patch("Widget/ignored", `spec: {size: 2}`)
	h.Delete("Widget/ignored")
	h.Widget("enters", `{metadata: {labels: {hidden: "true"}}, spec: {size: 1}}`)
	h.Patch("Widget/enters", `metadata: {labels: null}`)
	h.Patch("Widget/early", `metadata: {labels: {hidden: "true"}}`)
	h.Settle()
	endpoint.ExpectCalls()

	release := endpoint.Hold()
	h.Widget("a", `spec: {size: 1}`)
	for _, patch := range []string{"size: 2", "colour: red", "size: 1", "size: 2"} {
		h.Patch("Widget/a", "spec: {"+patch+"}")
	}
	h.Windvane("trigger", "widgets.test.example/a", "-n", "$NS").OK()
	h.Delete("Widget/a")
	h.Widget("a", `spec: {size: 7}`)
	release()
	endpoint.AwaitCalls(7)
	h.Settle()
	endpoint.ExpectCalls("POST /added/a 1", "POST /modified/a 1>2", "POST /modified/a 2>1", "POST /modified/a 1>2",
		"POST /generic/a 2", "POST /deleted/a 2", "POST /added/a 7")
}

func TestHooksAreRetriedBeforeTheNextEvent(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	endpoint.Answer(http.StatusServiceUnavailable, "")
	h.Widget("a", `spec: {size: 0}`)
	h.Put("Gadget/a", "")
	h.Run(harness.WidgetRule("retried", `
related:
  gadget: {apiVersion: test.example/v1, kind: Gadget, name: a}
hooks:
  modified:
    - when: changed("spec.size")
      name: call
      http: {method: POST, url: "`+endpoint.URL+`", body: "size ${object.spec.size}"}
  deleted:
    - delete: related.gadget
`))
	h.Reconcile("a", "size: 1")
	h.Reconcile("a", "size: 2") // a failing hook does not hold up the pass
	endpoint.AwaitCalls(2)
	endpoint.Answer(http.StatusOK, "")
	h.Delete("Widget/a")
	h.AwaitGone("Gadget/a")

	calls := endpoint.Calls()
	attempts, last := calls[:len(calls)-1], calls[len(calls)-1]
	for _, call := range attempts {
		if call.Body != "size 1" || call.Key() != calls[0].Key() {
			t.Errorf("want retries of the first event under one key, got %v under %q", call, call.Key())
		}
	}
	if last.Body != "size 2" || last.Key() == calls[0].Key() {
		t.Errorf("want the second event last, under its own key, got %v", calls)
	}
}

func TestHookErroredRunsOncePerDistinctError(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	broken, pager := h.NewEndpoint(), h.NewEndpoint()
	broken.Answer(http.StatusInternalServerError, "")
	h.Run(harness.WidgetRule("paged", `
actions:
  - name: call
    http: {method: PUT, url: "`+broken.URL+`"}
hooks:
  generic:
    - name: refuse
      fail: not now
  errored:
    - name: page
      http:
        method: POST
        url: `+pager.URL+`/${object.metadata.name}/${error.action}
        body: '${find([" 500", " 502", "not now"], {error.message contains #}) | trim()} ${error.attempts > 0}'
`))
	h.Widget("a", "")
	broken.AwaitCalls(3)
	pager.ExpectCalls("POST /a/call 500 true")
	broken.Answer(http.StatusBadGateway, "")
	pager.AwaitCalls(2)
	h.Windvane("trigger", "widgets.test.example/a", "-n", "$NS").OK()
	pager.ExpectCalls("POST /a/call 500 true", "POST /a/call 502 true", "POST /a/refuse not now true")
}
