package deleteguard

import (
	"fmt"
	"testing"
)

func TestCountingAHoldLeavesItsDescriptionApprovable(t *testing.T) {
	g := newGuardedRule()
	g.work("p", "1", "2", "3")
	shown := g.Hold()
	for i := range 2 * maxShownHolds {
		g.work(fmt.Sprint("p", i), fmt.Sprint("child", i))
		if got, want := g.HeldCount(), shown.Count+i+1; got != want {
			t.Fatalf("got %d held deletes, want %d", got, want)
		}
	}
	g.Approve(shown.Digest, twoDeletes)
	if allowed, _ := g.work("p", "1", "2", "3"); !allowed {
		t.Error("the deletes that were shown and approved are refused")
	}
}
