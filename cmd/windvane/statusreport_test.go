package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/status"
)

func TestPrintRules(t *testing.T) {
	var out strings.Builder
	err := printRules(&out, []status.Rule{
		status.RuleOf(ledger.Entry{
			Name: "site", State: "Invalid", Revision: "r2", Source: "a\tb.yaml", Message: "first\n\x1b[2Jsecond",
			Counts: ledger.Counts{Objects: 9, Children: 20, Waiting: 3, Stalled: 2, Failing: 1, Failure: "Site a: why"},
		}),
		status.RuleOf(ledger.Entry{Name: "old", State: "Running", RemovedAt: time.Now()}),
	}, &output{})
	const want = `NAME  STATE    REVISION  OBJECTS  WAITING  STALLED  FAILING  CHILDREN  SOURCE
site  Invalid  r2        9        3        2        1        20        a\tb.yaml
old   Removed  -         0        0        0        0        0         -

site: first
  \x1b[2Jsecond

site: fails for Site a: why

site: stalled for 2 objects; to list them, run: windvane status site
`
	if err != nil || out.String() != want {
		t.Errorf("got %v:\n%s", err, out.String())
	}
}

func TestPrintRuleSaysWhatItLeavesOut(t *testing.T) {
	now := time.Now()
	objects := func(count int) (all []status.Object) {
		for i := range count {
			all = append(all, status.Object{
				Kind: "Site", Namespace: "shop", Name: fmt.Sprint("s", i), Reason: "Stalled", Action: "ready",
				Message: "no\tPod\n\x1b[2J", Since: now.Add(-12 * time.Minute),
			})
		}
		return all
	}
	for want, rule := range map[string]status.Rule{
		`Site shop/s0  Stalled  12m  ready   no\tPod\n\x1b[2J`: {Unreconciled: objects(1)},
		"These are the first 50 of 65; -o json lists 60.":      {Unreconciled: objects(60), Omitted: 5},
		"Not listed: 5 unreconciled objects.":                  {Omitted: 5},
		"Some objects are still queued for a pass.":            {Busy: true},
		"No object is waiting, stalled or failing.":            {},
	} {
		var out strings.Builder
		if err := printRule(&out, rule, &output{}, now); err != nil || !strings.HasSuffix(out.String(), want+"\n") {
			t.Errorf("got %v, want the end %q:\n%s", err, want, out.String())
		}
	}
}
