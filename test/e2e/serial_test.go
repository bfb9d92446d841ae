package e2e

import (
	"fmt"
	"testing"
	"time"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

const serialRule = `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
flow: {serial: true}
related:
  all: {apiVersion: test.example/v1, kind: Widget}
status:
  slot: ${object.status.slot ?? find(101..199, !(# in map(related.all, .status.slot)))}
`

func TestSerialPassesSeeEachOthersWrites(t *testing.T) {
	t.Parallel()
	const widgets = 20
	h := suite.Test(t)
	for i := range widgets {
		h.Widget(fmt.Sprint("w", i), "")
	}
	rule := harness.Rule("r", serialRule)
	h.Windvane("plan", h.WriteFile("rule.yaml", rule), "--namespace", "$NS", "--instance", "$INSTANCE", "-o", "json").
		Prints(": 101", ": 120")

	// Every pass runs ahead of the watch.
	h.UseProxy().DelayWatches(300 * time.Millisecond)
	h.Run(rule)
	holders := map[string]string{}
	for i := range widgets {
		widget := h.Await(fmt.Sprint("Widget/w", i), "status: {}")
		slot := objects.Field(widget, "status.slot")
		if other := holders[slot]; other != "" {
			t.Errorf("%s and %s both have the slot %s", other, widget.GetName(), slot)
		}
		holders[slot] = widget.GetName()
	}
}
