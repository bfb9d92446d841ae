package harness

import (
	"fmt"
	"strings"

	"windvane.dev/windvane/test/objects"
)

// Ready is the part of a rule's spec that reports each pass in the Ready condition.
const Ready = `
conditions:
  - {type: Ready, status: "${result.ok}", reason: "${result.reason}", message: "${result.message}"}
`

// WidgetRule is a [Rule] that watches the Widgets of $NS and has [Ready]. The
// rest of its spec is not indented.
func WidgetRule(name, spec string) string {
	return Rule(name, "watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}"+Ready+spec)
}

// RuleFor is a [WidgetRule] for only the Widget of its own name, so that one
// engine can run many cases side by side.
func RuleFor(name, spec string) string {
	return Rule(name, "watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS, name: "+name+"}"+Ready+spec)
}

// AwaitResult waits until [Ready] reports on an object's present generation with
// this reason, and these texts in its message. Status is the last write of a
// pass, so all else that the pass did can be checked with no further wait.
func (h *Test) AwaitResult(ref, reason string, texts ...string) objects.Object {
	h.t.Helper()
	return h.AwaitThat(ref, func(object objects.Object) error {
		ready := func(field string) string {
			return objects.Field(object, `status.conditions[?(@.type=="Ready")].`+field)
		}
		if ready("reason") != reason || ready("observedGeneration") != objects.Field(object, "metadata.generation") {
			return fmt.Errorf("want the reason %s for this generation", reason)
		}
		for _, text := range texts {
			if !strings.Contains(ready("message"), h.Expand(text)) {
				return fmt.Errorf("want %q in the message", h.Expand(text))
			}
		}
		return nil
	})
}

// Reconcile merges fields into the spec of a Widget, which it creates if need
// be, and waits until the pass on that spec has ended as Reconciled.
func (h *Test) Reconcile(name, spec string) objects.Object {
	h.t.Helper()
	return h.Attempt(name, spec, "Reconciled")
}

// Attempt is Reconcile for a pass that is to end with another reason, and these texts in its message.
func (h *Test) Attempt(name, spec, reason string, texts ...string) objects.Object {
	h.t.Helper()
	ref, fields := "Widget/"+name, "spec: {"+spec+"}"
	if h.Exists(ref) {
		h.Patch(ref, fields)
	} else {
		h.Put(ref, fields)
	}
	return h.AwaitResult(ref, reason, texts...)
}
