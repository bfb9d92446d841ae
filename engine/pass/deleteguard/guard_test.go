package deleteguard

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
)

func TestAnActionIsOverTheLimitOnlyPastBothTheCountAndTheShare(t *testing.T) {
	byDefault := Limit{Count: 25, OrShare: true}
	for _, c := range []struct {
		limit                   Limit
		children, waiting, done int
		want                    bool
	}{
		{limit: byDefault, children: 25, waiting: 25},
		{limit: byDefault, children: 26, waiting: 26, want: true},
		{limit: byDefault, children: 1000, waiting: 200},
		{limit: byDefault, children: 1000, waiting: 201, want: true},
		{limit: byDefault, children: 401, waiting: 1, done: 99},
		{limit: byDefault, children: 400, waiting: 1, done: 100, want: true},
		{limit: Limit{Count: 500}, children: 500, waiting: 500},
		{limit: Limit{Count: 5}, children: 1000, waiting: 6, want: true},
		{limit: Limit{}, children: 1, waiting: 1, want: true},
	} {
		a := actionDeletes{children: c.children, waiting: c.waiting}
		if got := a.exceeds(c.limit, c.done); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

// guardedRule drives a guard as the work items of a runner would, with a limit of two deletes.
type guardedRule struct {
	Guard
	parents map[string]*Parent
	now     time.Time
	// action is the action that wants the deletes.
	action string
	delay  time.Duration
}

func newGuardedRule() *guardedRule {
	return &guardedRule{parents: map[string]*Parent{}, action: "a", now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
}

var twoDeletes = Limit{Count: 2}

func (g *guardedRule) parent(name string) *Parent {
	g.parents[name] = cmp.Or(g.parents[name], &Parent{})
	return g.parents[name]
}

func parentRef(name string) object.Ref { return object.Ref{Name: name} }

// work is a complete pass of a parent that wants to delete some children.
// It returns whether they may go, and the objects to enqueue.
func (g *guardedRule) work(parent string, children ...string) (allowed bool, enqueue []object.Ref) {
	item := g.Begin(g.parent(parent), parentRef(parent), Limit{Count: twoDeletes.Count, Delay: g.delay}, g.now)
	attempt := item.NewAttempt(false)
	var request Review
	for _, name := range children {
		request.Deletes = append(request.Deletes, Delete{Action: g.action, UID: types.UID(name), Name: name})
	}
	verdict := attempt.Review(request)
	attempt.Complete()
	attempt.SetUnavailable(false)
	enqueue, _ = item.End(false)
	return len(verdict.Refused) == 0, enqueue
}

func TestDeletesAgeOutOfTheWindowButAHoldDoesNot(t *testing.T) {
	g := newGuardedRule()
	for _, step := range []struct {
		after   time.Duration
		child   string
		allowed bool
	}{
		{child: "1", allowed: true},
		{child: "2", allowed: true},
		{child: "2", allowed: true},
		{after: 11 * time.Minute, child: "3", allowed: true},
		{child: "4", allowed: true},
		{child: "5"},
		{after: 1000 * time.Hour, child: "5"},
	} {
		g.now = g.now.Add(step.after)
		if allowed, _ := g.work("p"+step.child, step.child); allowed != step.allowed {
			t.Fatalf("%+v: allowed is %t", step, allowed)
		}
	}
	g.work("p5")
	if hold := g.Hold(); hold != nil {
		t.Errorf("nothing waits, and the hold is %+v", hold)
	}
}

func TestADeleteWaitsOnlyForItsOwnBurst(t *testing.T) {
	g := newGuardedRule()
	g.JoinBurst(g.parent("a"))
	g.JoinBurst(g.parent("b"))
	if allowed, _ := g.work("a", "1"); allowed {
		t.Error("a delete went before the rest of its burst was judged")
	}
	if allowed, _ := g.work("lone", "2"); !allowed {
		t.Error("a lone delete waits")
	}
	if _, enqueue := g.work("b"); !slices.Equal(enqueue, []object.Ref{parentRef("a")}) {
		t.Errorf("the end of the burst enqueues %v", enqueue)
	}
	if allowed, _ := g.work("a", "1"); !allowed {
		t.Error("a delete within the limit is refused after its burst")
	}
}

func TestABurstWhoseObjectIsNeverProcessedEnds(t *testing.T) {
	g := newGuardedRule()
	g.JoinBurst(g.parent("a"))
	g.JoinBurst(g.parent("never"))
	g.work("a", "1")
	g.now = g.now.Add(maxBurstSilence)
	if _, enqueue := g.work("other"); len(enqueue) != 1 {
		t.Errorf("it enqueues %v", enqueue)
	}
	// The next burst does not inherit the missing object.
	g.JoinBurst(g.parent("b"))
	if allowed, _ := g.work("b", "2"); !allowed {
		t.Error("a delete waits for a burst that is over")
	}
}

func TestAHoldThatWasMendedAndComesBackCanBeApproved(t *testing.T) {
	g := newGuardedRule()
	g.work("p", "1", "2", "3")
	g.Hold()
	g.work("p")
	g.work("p", "1", "2", "3")
	g.Approve(g.Hold().Digest, twoDeletes)
	if allowed, _ := g.work("p", "1", "2", "3"); !allowed {
		t.Error("the approved deletes are refused")
	}
}

func TestADeleteThatCameUpAfterTheQuestionStaysHeld(t *testing.T) {
	g := newGuardedRule()
	g.work("p", "1", "2", "3")
	asked := g.Hold().Digest
	g.work("late", "4")
	g.Approve(asked, twoDeletes)
	if allowed, _ := g.work("p", "1", "2", "3"); !allowed {
		t.Error("the approved deletes are refused")
	}
	g.now = g.now.Add(time.Hour)
	g.work("other")
	if hold := g.Hold(); hold == nil || !slices.Equal(hold.Names, []string{"4"}) {
		t.Errorf("the hold is %+v", hold)
	}
}

func TestAnApprovalCoversNoDeleteThatOnlyWaitedForItsBurst(t *testing.T) {
	g := newGuardedRule()
	g.work("p", "1", "2", "3")
	g.action = "b"
	g.JoinBurst(g.parent("q"))
	g.JoinBurst(g.parent("r"))
	g.work("q", "4", "5", "6")
	asked := g.Hold()
	g.work("r")
	g.work("q", "4", "5", "6")
	g.Approve(asked.Digest, twoDeletes)
	if allowed, _ := g.work("q", "4", "5", "6"); allowed {
		t.Errorf("an approval of %v lets others go", asked.Names)
	}
}

func TestADelayedDeleteIsJudgedWithABurstThatBeginsAfterIt(t *testing.T) {
	for later, wantAllowed := range map[string]bool{"": true, "b": true, "bc": false} {
		g := newGuardedRule()
		g.delay = time.Second
		if allowed, enqueue := g.work("a", "a"); allowed || enqueue != nil {
			t.Fatalf("the first delete has not waited: %t, %v", allowed, enqueue)
		}
		for _, name := range later {
			g.JoinBurst(g.parent(string(name)))
		}
		// The burst's passes may take longer than the delay.
		g.now = g.now.Add(g.delay)
		_, enqueue := g.work("idle")
		for _, name := range later {
			if enqueue != nil {
				t.Fatalf("%v are enqueued before the pass of %c", enqueue, name)
			}
			_, enqueue = g.work(string(name), string(name))
		}
		if allowed, _ := g.work("a", "a"); allowed != wantAllowed || len(enqueue) != 1+len(later) {
			t.Errorf("with %q, allowed is %t, and %v are enqueued", later, allowed, enqueue)
		}
	}
}
