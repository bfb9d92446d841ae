package runner

import (
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
)

func TestAnActionIsOverTheLimitOnlyPastBothTheCountAndTheShare(t *testing.T) {
	byDefault := deleteLimit{count: 25, orShare: true}
	for _, c := range []struct {
		limit                   deleteLimit
		children, waiting, done int
		want                    bool
	}{
		{limit: byDefault, children: 25, waiting: 25},
		{limit: byDefault, children: 26, waiting: 26, want: true},
		{limit: byDefault, children: 1000, waiting: 200},
		{limit: byDefault, children: 1000, waiting: 201, want: true},
		{limit: byDefault, children: 401, waiting: 1, done: 99},
		{limit: byDefault, children: 400, waiting: 1, done: 100, want: true},
		{limit: deleteLimit{count: 500}, children: 500, waiting: 500},
		{limit: deleteLimit{count: 5}, children: 1000, waiting: 6, want: true},
		{limit: deleteLimit{}, children: 1, waiting: 1, want: true},
	} {
		a := actionDeletes{children: c.children, waiting: c.waiting}
		if got := a.exceeds(c.limit, c.done); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

// guardedRule drives the delete guard of a runner as its work items would, with a limit of two deletes.
type guardedRule struct {
	*Runner
	now time.Time
	// action is the action that wants the deletes.
	action string
}

func newGuardedRule(t *testing.T) *guardedRule {
	r := runnerOf(t, "watch: {apiVersion: v1, kind: ConfigMap}, deleteLimit: 2")
	return &guardedRule{Runner: r, action: "a", now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
}

func parentRef(name string) object.Ref { return object.Ref{Kind: configMaps, Name: name} }

// work is a complete pass of a parent that wants to delete some children.
// It returns whether they may go, and the objects to enqueue.
func (g *guardedRule) work(parent string, children ...string) (allowed bool, enqueue []object.Ref) {
	item := &workItem{runner: g.Runner, ref: parentRef(parent), now: g.now}
	g.store.begin(item)
	_, review := item.request(false)
	var request pass.DeleteReview
	for _, name := range children {
		request.Deletes = append(request.Deletes, pass.Delete{Action: g.action, UID: types.UID(name), Name: name})
	}
	verdict := review.Review(request)
	review.finish(pass.Report{Complete: true})
	g.store.finish(item)
	return len(verdict.Refused) == 0, item.Enqueue
}

func TestDeletesAgeOutOfTheWindowButAHoldDoesNot(t *testing.T) {
	g := newGuardedRule(t)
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
	if hold := g.DeleteHold(); hold != nil {
		t.Errorf("nothing waits, and the hold is %+v", hold)
	}
}

func TestADeleteWaitsOnlyForItsOwnBurst(t *testing.T) {
	g := newGuardedRule(t)
	g.RequestPass(parentRef("a"))
	g.RequestPass(parentRef("b"))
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
	g := newGuardedRule(t)
	g.RequestPass(parentRef("a"))
	g.RequestPass(parentRef("never"))
	g.work("a", "1")
	g.now = g.now.Add(maxBurstSilence)
	if _, enqueue := g.work("other"); len(enqueue) != 1 {
		t.Errorf("it enqueues %v", enqueue)
	}
	// The next burst does not inherit the missing object.
	g.RequestPass(parentRef("b"))
	if allowed, _ := g.work("b", "2"); !allowed {
		t.Error("a delete waits for a burst that is over")
	}
}

func TestAHoldThatWasMendedAndComesBackCanBeApproved(t *testing.T) {
	g := newGuardedRule(t)
	g.work("p", "1", "2", "3")
	g.DeleteHold()
	g.work("p")
	g.work("p", "1", "2", "3")
	g.ApproveDeletes(g.DeleteHold().Digest)
	if allowed, _ := g.work("p", "1", "2", "3"); !allowed {
		t.Error("the approved deletes are refused")
	}
}

func TestADeleteThatCameUpAfterTheQuestionStaysHeld(t *testing.T) {
	g := newGuardedRule(t)
	g.work("p", "1", "2", "3")
	asked := g.DeleteHold().Digest
	g.work("late", "4")
	g.ApproveDeletes(asked)
	if allowed, _ := g.work("p", "1", "2", "3"); !allowed {
		t.Error("the approved deletes are refused")
	}
	g.now = g.now.Add(time.Hour)
	g.work("other")
	if hold := g.DeleteHold(); hold == nil || !slices.Equal(hold.Names, []string{"4"}) {
		t.Errorf("the hold is %+v", hold)
	}
}

func TestAnApprovalCoversNoDeleteThatOnlyWaitedForItsBurst(t *testing.T) {
	g := newGuardedRule(t)
	g.work("p", "1", "2", "3")
	g.action = "b"
	g.RequestPass(parentRef("q"))
	g.RequestPass(parentRef("r"))
	g.work("q", "4", "5", "6")
	asked := g.DeleteHold()
	g.work("r")
	g.work("q", "4", "5", "6")
	g.ApproveDeletes(asked.Digest)
	if allowed, _ := g.work("q", "4", "5", "6"); allowed {
		t.Errorf("an approval of %v lets others go", asked.Names)
	}
}

func TestTheApprovalOfARevisionEndsForAnObjectThatKeepsFailing(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	approval := revisionApproval{given: true}
	for _, step := range []struct {
		reason pass.Reason
		after  time.Duration
		covers bool
	}{
		{reason: pass.Throttled, after: 10 * approvalTime, covers: true},
		{reason: pass.Failed, after: approvalTime / 2, covers: true},
		{reason: pass.Failed, after: approvalTime / 2},
	} {
		approval.notePass(pass.Report{Result: pass.Result{Reason: step.reason}}, now)
		now = now.Add(step.after)
		if approval.covers(now) != step.covers {
			t.Fatalf("wrong answer at %+v", step)
		}
	}
}
