package release

import (
	"testing"
	"time"

	"windvane.dev/windvane/engine/ledger"
)

func TestAReleaseWaitsForARuleInARolloutToStop(t *testing.T) {
	for _, c := range []struct {
		entry ledger.Entry
		waits bool
	}{
		{entry: ledger.Entry{State: ledger.Running}, waits: true},
		{entry: ledger.Entry{State: ledger.RollingOut}, waits: true},
		{entry: ledger.Entry{State: ledger.Halted}, waits: true},
		{entry: ledger.Entry{State: ledger.Suspended}},
		{entry: ledger.Entry{State: ledger.Running, RemovedAt: time.Unix(1, 0)}},
	} {
		c.entry.Name = "r"
		in := Instance{Ledger: ledger.InMemory("i", []ledger.Entry{c.entry})}
		if got := in.stillRuns(task{rule: "r"}); got != c.waits {
			t.Errorf("a rule that is %s, and was removed at %v: got %t", c.entry.State, c.entry.RemovedAt, got)
		}
	}
}
