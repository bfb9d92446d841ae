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

// WidgetRule returns a [Rule] that watches the Widgets in $NS and sets the [Ready] condition. The spec argument holds
// its other keys, without indentation.
func WidgetRule(name, spec string) string {
	return Rule(name, "watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}"+Ready+spec)
}

// RuleFor is like [WidgetRule], but watches only the Widget that has the rule's name. One engine can then run many test
// cases side by side.
func RuleFor(name, spec string) string {
	return Rule(name, "watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS, name: "+name+"}"+Ready+spec)
}

// AwaitResult waits until the [Ready] condition has observed the object's current generation, has this reason, and has
// these texts in its message. Status is the last write of a pass, so the pass's other effects can then be checked
// without waiting.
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

// Reconcile creates a Widget or merges fields into its spec, and waits until the pass for that generation reports
// Reconciled.
func (h *Test) Reconcile(name, spec string) objects.Object {
	h.t.Helper()
	return h.Attempt(name, spec, "Reconciled")
}

// Attempt is like Reconcile, but expects the pass to report another reason, with these texts in its message.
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
