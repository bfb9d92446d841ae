package runner

import (
	"fmt"
	"testing"
)

func TestCountingAHoldLeavesItsDescriptionApprovable(t *testing.T) {
	g := newGuardedRule(t)
	g.work("p", "1", "2", "3")
	shown := g.DeleteHold()
	for i := range 2 * maxShownHolds {
		g.work(fmt.Sprint("p", i), fmt.Sprint("child", i))
		if got, want := g.HeldDeleteCount(), shown.Count+i+1; got != want {
			t.Fatalf("got %d held deletes, want %d", got, want)
		}
	}
	g.ApproveDeletes(shown.Digest)
	if allowed, _ := g.work("p", "1", "2", "3"); !allowed {
		t.Error("the deletes that were shown and approved are refused")
	}
}
