package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/rules"
)

const (
	// maxAccepted is the most unhealthy objects that promotions can accept, as the ledger must hold them all.
	maxAccepted = 10_000
	// If more than one object in blockedShare is blocked, the cause is taken to be one that they have in common.
	blockedShare = 5
	// restartGrace is how long after a restart no object times out, since its first passes may wait for a watch.
	restartGrace = 30 * time.Second
)

// tracker is the state machine of a rollout: it is told the health of objects, and chooses those that may move. It
// reads no cluster and no clock, and is not safe for concurrent use.
type tracker struct {
	spec     *rules.Rollout
	progress progress.Rollout
	members  members
	// unseen holds the objects that existed when the tracker started, and have had no pass since.
	unseen sets.Set[object.Ref]
	// unreadable is about one of the objects that the rollout waits for.
	unreadable failedRead
	// unready holds the chosen members that are not known to be healthy. accepted holds the ranks of those that a
	// promotion has let off.
	unready  sets.Set[*member]
	accepted sets.Set[string]
	// deadline is no later than the time at which the first of them times out. It is zero if none can.
	deadline time.Time
	// frozen is true while something outside the rollout forbids moves.
	frozen bool
	// storedSince holds since when the stored progress has had each object as unhealthy, until all have had a pass.
	// None times out before graceEnds.
	storedSince map[string]time.Time
	graceEnds   time.Time
}

func newTracker(spec *rules.Rollout, stored progress.Rollout, objects []object.Ref) *tracker {
	t := &tracker{
		spec: spec, progress: stored, members: newMembers(spec.AllSteps()),
		unseen: sets.New[object.Ref](), unready: sets.New[*member](), accepted: sets.New(stored.Accepted...),
		storedSince: map[string]time.Time{},
	}
	for _, unready := range stored.Unready {
		t.storedSince[unready.Object] = unready.Since
	}
	t.expect(objects)
	return t
}

// expect lets no object move until each of these has had a pass.
func (t *tracker) expect(objects []object.Ref) {
	for _, ref := range objects {
		t.unseen.Insert(ref.Unversioned())
	}
}

// find returns the member for an object, or nil. o is the object as it is now, or nil if it is gone or unknown.
func (t *tracker) find(ref object.Ref, o *object.Object) *member {
	m := t.members.byRef[ref.Unversioned()]
	if m != nil && o != nil && m.uid != o.UID {
		t.remove(m)
		return nil
	}
	return m
}

func (t *tracker) ensure(o *object.Object) *member {
	m := t.find(o.Ref, o)
	if m == nil {
		m = t.members.add(o.Ref, o.UID, !t.unseen.Has(o.Unversioned()))
	}
	t.members.setLabels(m, o.Labels)
	return m
}

func (t *tracker) remove(m *member) {
	t.unready.Delete(m)
	t.members.remove(m)
}

// mayMove reports whether a member, which may be nil, is to move now.
func (t *tracker) mayMove(m *member) bool {
	return m != nil && m.chosen && m.move == nil && !t.frozen && t.progress.Phase == progress.Moving
}

// awaits reports whether the rollout waits, with no timeout, for a pass to tell it about an object. Every work item of
// such an object must make a pass, whatever has enqueued it.
func (t *tracker) awaits(ref object.Ref) bool {
	m := t.members.byRef[ref.Unversioned()]
	return t.unseen.Has(ref.Unversioned()) || t.unready.Has(m) && m.since.IsZero()
}

// noteRead records whether an object could be read for a work item.
func (t *tracker) noteRead(ref object.Ref, err error, now time.Time) {
	holdsUp := err != nil && t.awaits(ref)
	switch {
	case holdsUp && t.unreadable.err == nil:
		t.unreadable = failedRead{ref: ref.Unversioned(), err: err, since: now}
	case !holdsUp && t.unreadable.ref == ref.Unversioned():
		t.unreadable = failedRead{}
	}
}

// noteMove records that an object has moved. It is not healthy until a pass says so.
func (t *tracker) noteMove(o *object.Object, move *marks.Move) {
	m := t.ensure(o)
	t.members.change(m, func() { m.chosen, m.move = true, move })
	m.problem, m.since = "", time.Time{}
	if !t.accepted.Has(m.rank) {
		t.unready.Insert(m)
	}
}

// noteHealth records what a pass has found. o is nil if the object is gone.
func (t *tracker) noteHealth(ref object.Ref, o *object.Object, health pass.Health, now time.Time) {
	defer t.noteSeen(ref, now)
	m := t.find(ref, o)
	hasMoved := m != nil && m.move != nil
	if o == nil || !health.Managed && !hasMoved {
		if m != nil {
			t.remove(m)
		}
		return
	}
	m = t.ensure(o)
	t.members.change(m, func() { m.blocked, m.unwritten = health.Blocked, health.Unwritten })
	switch {
	case !hasMoved:
		m.failing = health.Failing
	case health.Problem != "":
		t.noteProblem(m, health.Problem, now)
	case m.unwritten != "" && t.manyAreBlocked():
		t.noteProblem(m, m.unwritten, now)
	default:
		t.unready.Delete(m)
		m.problem, m.since = "", time.Time{}
	}
}

// manyAreBlocked reports whether so many objects are kept from writing that they may all go on at one moment, as at the
// end of a freeze. Those for which the candidate has yet to write then count as not healthy.
func (t *tracker) manyAreBlocked() bool {
	return t.members.blocked > max(t.limit(), len(t.members.byRef)/blockedShare)
}

// noteSeen records that an object has had a pass. After the last, it judges what only all objects together show.
func (t *tracker) noteSeen(ref object.Ref, now time.Time) {
	if !t.unseen.Has(ref.Unversioned()) || len(t.unseen.Delete(ref.Unversioned())) > 0 {
		return
	}
	for _, m := range t.members.byRef {
		if m.unwritten != "" && t.manyAreBlocked() {
			t.noteProblem(m, m.unwritten, now)
		}
	}
	t.storedSince, t.graceEnds = nil, now.Add(min(restartGrace, t.spec.Timeout/2))
}

// noteProblem records that a chosen member is not healthy, or cannot be moved.
func (t *tracker) noteProblem(m *member, problem string, now time.Time) {
	if t.accepted.Has(m.rank) || !m.chosen {
		return
	}
	t.unready.Insert(m)
	m.problem, m.since = problem, cmp.Or(m.since, t.storedSince[m.ref.String()], now)
	t.deadline = pass.Earliest(t.deadline, m.since.Add(t.spec.Timeout))
}

// advance takes the rollout as far as it can go now. It returns the objects that it has chosen, and when time alone
// will let it go on, or zero.
func (t *tracker) advance(now time.Time) (chosen []object.Ref, wakeAt time.Time) {
	for !t.frozen && len(t.unseen) == 0 && !t.progress.IsStopped() {
		if t.timedOut(now) {
			break
		}
		p := &t.progress
		for p.Phase == progress.Moving && !t.members.isDone(p.Step) && len(t.unready) < t.limit() {
			m := t.members.choose(p.Step)
			if !t.accepted.Has(m.rank) {
				t.unready.Insert(m)
			}
			chosen = append(chosen, m.ref)
		}
		waiting := p.Phase == progress.Paused && (p.ResumeAt.IsZero() || now.Before(p.ResumeAt))
		switch {
		case waiting:
			return chosen, pass.Earliest(t.deadline, p.ResumeAt)
		case len(t.unready) > 0:
			return chosen, t.deadline
		}
		t.endStep(now)
	}
	return chosen, time.Time{}
}

func (t *tracker) limit() int { return t.spec.MaxUnready(len(t.members.byRef)) }

// endStep begins the pause of a step that is done and, if it has none or that is over, the next step.
func (t *tracker) endStep(now time.Time) {
	p := &t.progress
	step := t.members.steps[p.Step]
	switch {
	case len(t.members.byRef) == 0 && p.Stops == 0:
		p.Phase = progress.Complete // A rule without objects has nothing to pause for.
	case p.Phase == progress.Moving && (step.Manual || step.Pause > 0):
		p.Phase, p.PausedAt = progress.Paused, storedTime(now)
		p.Stops++
		if !step.Manual {
			p.ResumeAt = storedTime(now.Add(step.Pause))
		}
	case p.Step == len(t.members.steps)-1:
		p.Phase = progress.Complete
	default:
		p.Phase, p.PausedAt, p.ResumeAt = progress.Moving, time.Time{}, time.Time{}
		p.Step++
	}
}

// timedOut stops the rollout if a member has been unhealthy for too long, and reports whether it did.
func (t *tracker) timedOut(now time.Time) bool {
	if !t.deadline.IsZero() && t.deadline.Before(t.graceEnds) {
		t.deadline = t.graceEnds
	}
	if t.deadline.IsZero() || now.Before(t.deadline) {
		return false
	}
	t.deadline = time.Time{}
	unready := t.sortedUnready()
	if len(unready) == 0 {
		return false
	}
	first := unready[0]
	if t.deadline = first.since.Add(t.spec.Timeout); now.Before(t.deadline) {
		return false
	}
	reason := fmt.Sprintf("%s was not healthy within %s: %s", first.ref, durationText(t.spec.Timeout), first.problem)
	if len(unready) > 1 {
		reason += fmt.Sprintf(" (and %d more)", len(unready)-1)
	}
	if t.spec.AbortOnFailure {
		t.stop(progress.Aborting, reason)
	} else {
		t.stop(progress.Halted, reason)
	}
	return true
}

// sortedUnready returns the members that have a problem, with the oldest problem first.
func (t *tracker) sortedUnready() []*member {
	unready := slices.DeleteFunc(t.unready.UnsortedList(), func(m *member) bool { return m.since.IsZero() })
	slices.SortFunc(unready, func(a, b *member) int { return cmp.Or(a.since.Compare(b.since), a.ref.Compare(b.ref)) })
	return unready
}

func (t *tracker) stop(phase progress.Phase, reason string) {
	t.progress.Phase, t.progress.Reason = phase, reason
	t.progress.Stops++
	t.unchooseWaiting()
}

// unchooseWaiting takes back the choice of the members that have not begun to move.
func (t *tracker) unchooseWaiting() {
	for m := range t.unready {
		if m.move == nil && m.since.IsZero() {
			t.unready.Delete(m)
			t.members.unchoose(m)
		}
	}
}

// setFrozen forbids or allows moves. The time for which the rollout was frozen counts against no object.
func (t *tracker) setFrozen(frozen bool, now time.Time) {
	if frozen && !t.frozen {
		t.unchooseWaiting()
		t.storedSince = nil
	} else if !frozen && t.frozen {
		t.restartTimeouts(now)
	}
	t.frozen = frozen
}

func (t *tracker) restartTimeouts(now time.Time) {
	for _, m := range t.sortedUnready() {
		m.since = now
	}
}

// obey carries out a command, if it applies.
func (t *tracker) obey(command progress.Command, now time.Time) {
	p := &t.progress
	switch {
	case !command.AppliesTo(p):
	case command.Verb == progress.Abort:
		t.stop(progress.Aborting, "someone ran windvane rollout abort")
	case command.Verb == progress.PromoteFully:
		p.Phase = progress.Complete
	case p.Phase == progress.Paused:
		p.ResumeAt = storedTime(now)
		p.Stops++
	case len(t.unseen) == 0: // Until then it is not known which objects the promotion accepts.
		t.acceptUnready(now)
		p.Phase, p.Reason = progress.Moving, ""
		p.Stops++
		if !p.PausedAt.IsZero() {
			p.Phase = progress.Paused
		}
	}
}

// acceptUnready stops counting the members that are unhealthy now.
func (t *tracker) acceptUnready(now time.Time) {
	for _, m := range t.sortedUnready() {
		if len(t.accepted) < maxAccepted {
			t.accepted.Insert(m.rank)
			t.unready.Delete(m)
		}
	}
	t.restartTimeouts(now)
	t.progress.Accepted = slices.Sorted(maps.Keys(t.accepted))
}

// snapshot returns the progress with the present counts, or with the stored ones while some objects are unseen.
func (t *tracker) snapshot() *progress.Rollout {
	snapshot := t.progress
	if len(t.unseen) > 0 {
		return &snapshot
	}
	unready := t.sortedUnready()
	snapshot.Counts = progress.Counts{
		Objects: len(t.members.byRef), Moved: t.members.moved, NotHealthy: len(unready), Limit: t.limit(),
	}
	for _, m := range unready[:min(len(unready), progress.MaxUnready)] {
		listed := progress.Unready{Object: m.ref.String(), Since: storedTime(m.since), Problem: m.problem}
		snapshot.Unready = append(snapshot.Unready, listed)
	}
	return &snapshot
}

// storedTime returns a time as it is after it has been stored and read again.
func storedTime(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
