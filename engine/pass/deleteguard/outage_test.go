package deleteguard

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"windvane.dev/windvane/engine/object"
)

// fail is a pass of a parent that an outage stops. It returns the objects to enqueue.
func (g *guardedRule) fail(parent string) []object.Ref {
	item := g.Begin(g.parent(parent), parentRef(parent), twoDeletes, g.now)
	item.NewAttempt(false).SetUnavailable(true)
	enqueue, _ := item.End(false)
	return enqueue
}

func TestAFlappingWatchLetsNoneOfTooManyDeletesGo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := newGuardedRule()
		var queue []object.Ref
		for i := range rapid.IntRange(twoDeletes.Count+1, 8).Draw(t, "parents") {
			queue = append(queue, parentRef(fmt.Sprint(i)))
			g.JoinBurst(g.parent(fmt.Sprint(i)))
		}
		for failures := 0; len(queue) > 0; {
			i := rapid.IntRange(0, len(queue)-1).Draw(t, "next")
			name := queue[i].Name
			if failures < 20 && rapid.Bool().Draw(t, "the watch is down") {
				failures++
				queue = append(queue, g.fail(name)...)
				continue
			}
			allowed, enqueue := g.work(name, name)
			if allowed {
				t.Fatalf("the child of %s is deleted", name)
			}
			queue = append(slices.Delete(queue, i, i+1), enqueue...)
		}
		if hold := g.Hold(); hold == nil || hold.Count != len(g.parents) {
			t.Fatalf("the hold is %+v", hold)
		}
	})
}

func TestALongOutageDelaysOnlyTheDeletesAtItsStartAndEnd(t *testing.T) {
	g := newGuardedRule()
	g.fail("down")
	g.fail("recovers")
	if allowed, _ := g.work("a", "1"); allowed {
		t.Error("a delete goes as an outage starts")
	}
	g.now = g.now.Add(outageSilence)
	if enqueue := g.fail("down"); !slices.Equal(enqueue, []object.Ref{parentRef("a")}) {
		t.Errorf("the end of the wait enqueues %v", enqueue)
	}
	if allowed, _ := g.work("a", "1"); !allowed {
		t.Error("a delete waits twice")
	}
	g.now = g.now.Add(time.Hour)
	if allowed, _ := g.work("b", "2"); !allowed {
		t.Error("a delete waits for an old outage")
	}
	if allowed, _ := g.work("recovers", "3"); allowed {
		t.Error("the first object to recover does not wait for the other")
	}
}

func TestTheWaitForAnOutageEndsThoughObjectsKeepEnteringIt(t *testing.T) {
	g := newGuardedRule()
	g.fail("down")
	g.work("a", "1")
	for began := g.now; g.fail(g.now.String()) == nil; g.now = g.now.Add(time.Second) {
		if g.now.Sub(began) >= maxOutageWait {
			t.Fatal("the delete still waits")
		}
	}
	if allowed, _ := g.work("a", "1"); !allowed {
		t.Error("the delete is refused after its wait")
	}
}
