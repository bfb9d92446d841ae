package rollout

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world"
)

const (
	// firstMoveBackoff is the pause before a move that could not be recorded is tried again. It grows with the time for
	// which the move has been failing.
	firstMoveBackoff = 100 * time.Millisecond
	maxMoveBackoff   = 30 * time.Second
	// busyDelay is how long a work item waits while the same object is processed in another API version.
	busyDelay = 50 * time.Millisecond
	// rereadDelay is the pause before an object is processed again that the rollout could not read.
	rereadDelay = 2 * time.Second
)

// Rollout runs the two revisions of a rule side by side. It is safe for concurrent use.
type Rollout struct {
	stable, candidate *runner.Runner
	id                string
	approved          bool

	mu      sync.Mutex
	tracker *tracker
	// begun is false until the first Advance, so that no object moves before the commands that wait have been obeyed.
	begun bool
	// busy holds the objects that are being processed. The queue does not know that two API versions are one object.
	busy sets.Set[object.Ref]
}

// Worlds holds the world of each revision for one work item.
type Worlds struct{ Stable, Candidate world.World }

// New pairs two runners, as runner.Pair describes, and goes on from the stored progress. objects lists all that either
// revision may manage. It asks for a pass of each, so the caller must enqueue them.
func New(stable, candidate *runner.Runner, stored progress.Rollout, objects []object.Ref) *Rollout {
	runner.Pair(stable, candidate, stored.ID, stored.Serial())
	r := &Rollout{
		stable: stable, candidate: candidate, id: stored.ID, approved: stored.Approved,
		tracker: newTracker(candidate.Rule().Rollout, stored, objects), busy: sets.New[object.Ref](),
	}
	requestPasses(stable, objects)
	return r
}

// Expect adds to the objects that New was given. As there, the caller must enqueue them.
func (r *Rollout) Expect(objects []object.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tracker.expect(objects)
	requestPasses(r.stable, objects)
}

// requestPasses asks for a pass of some objects, and returns them in the API version in which a runner watches them.
func requestPasses(r *runner.Runner, objects []object.Ref) (keys []object.Ref) {
	for _, ref := range objects {
		keys = append(keys, r.Key(ref))
		r.RequestPass(r.Key(ref))
	}
	return keys
}

// Process is runner.Runner.Process under the revision that the object runs. If it is the object's turn, it first moves
// it. It reports whether that revision is the candidate.
func (r *Rollout) Process(ctx context.Context, w Worlds, ref object.Ref, now time.Time) (runner.Outcome, bool) {
	if ref.Name == "" {
		return r.stable.Process(ctx, w.Stable, ref, now), false
	}
	if !r.acquire(ref) {
		return runner.Outcome{WakeAt: now.Add(busyDelay)}, false
	}
	defer r.release(ref)

	o, readErr := read(ctx, w, ref)
	move, retryAt := r.moveIfDue(ctx, w.Candidate, ref, o, now)
	staging := r.stage(ref, move, readErr, now)
	moved := move != nil
	on, in := r.stable, w.Stable
	if moved {
		on, in = r.candidate, w.Candidate
	}
	outcome := on.ProcessStaged(ctx, in, w.Candidate, ref, now, staging)
	outcome.WakeAt = pass.Earliest(outcome.WakeAt, retryAt)
	if on.Key(ref) != ref {
		outcome.Enqueue = append(outcome.Enqueue, requestPasses(on, []object.Ref{ref})...)
	}
	if outcome.Health == nil {
		return outcome, moved
	}
	if readErr != nil {
		// The pass has read the object by itself, so nothing else would make another, from which the tracker can learn.
		on.RequestPass(ref)
		outcome.WakeAt = pass.Earliest(outcome.WakeAt, now.Add(rereadDelay))
		return outcome, moved
	}
	health := *outcome.Health
	if !moved && !health.Managed && o != nil && r.stable.Rule().Selection != r.candidate.Rule().Selection {
		health.Managed = r.candidate.Matches(ctx, w.Candidate, ref, now)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tracker.noteHealth(ref, o, health, now)
	if r.begun {
		chosen, _ := r.tracker.advance(now)
		outcome.Enqueue = append(outcome.Enqueue, r.keys(chosen)...)
	}
	return outcome, moved
}

func (r *Rollout) acquire(ref object.Ref) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	busy := r.busy.Has(ref.Unversioned())
	r.busy.Insert(ref.Unversioned())
	return !busy
}

func (r *Rollout) release(ref object.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.busy.Delete(ref.Unversioned())
}

// read returns a watched object from the cache of either revision. It returns nil if both know that it does not exist.
func read(ctx context.Context, w Worlds, ref object.Ref) (*object.Object, error) {
	o, candidateErr := w.Candidate.Parent(ctx, ref)
	if o != nil {
		return o, nil
	}
	o, err := w.Stable.Parent(ctx, ref)
	if o != nil || err != nil {
		return o, err
	}
	return nil, candidateErr
}

// moveIfDue returns the record of an object's move, or nil, after it has moved the object if that is due. If the move
// could not be recorded, the object stays on the stable revision, and retryAt says when to try again.
func (r *Rollout) moveIfDue(
	ctx context.Context, w world.World, ref object.Ref, o *object.Object, now time.Time,
) (move *marks.Move, retryAt time.Time) {
	r.mu.Lock()
	m := r.tracker.find(ref, o)
	due := o != nil && r.tracker.mayMove(m) && ref == r.candidate.Key(ref)
	failing := m != nil && m.failing
	if m != nil {
		move = m.move
	}
	r.mu.Unlock()
	if move != nil {
		return move, retryAt
	}

	var err error
	if move = r.candidate.ReadMove(o, r.id); move == nil && due {
		move, err = r.candidate.Move(ctx, w, ref, now, failing, r.approved)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if move != nil {
		r.tracker.noteMove(o, move)
	} else if err != nil {
		r.tracker.noteProblem(m, "it cannot be moved: "+err.Error(), now)
	}
	// A move that has failed is tried again also after a halt, as nothing else would enqueue the object.
	if m != nil && m.move == nil && m.chosen && (err != nil || !m.since.IsZero()) {
		retryAt = now.Add(min(max(now.Sub(m.since), firstMoveBackoff), maxMoveBackoff))
	}
	return move, retryAt
}

// stage returns where an object stands for its work item. readErr is why the rollout could not read it, or nil.
func (r *Rollout) stage(ref object.Ref, move *marks.Move, readErr error, now time.Time) *pass.Staging {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tracker.noteRead(ref, readErr, now)
	return &pass.Staging{Rollout: r.id, Move: move, Awaited: r.tracker.awaits(ref)}
}

func (r *Rollout) keys(chosen []object.Ref) []object.Ref {
	for i, ref := range chosen {
		chosen[i] = r.candidate.Key(ref)
	}
	return chosen
}

// Advance lets the rollout go on as far as the time allows. While it is frozen, no object moves and none times out. It
// returns the objects to enqueue, and when to call it again at the latest, or zero.
func (r *Rollout) Advance(frozen bool, now time.Time) (enqueue []object.Ref, wakeAt time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.begun = true
	r.tracker.setFrozen(frozen || r.candidate.Rule().Suspend, now)
	chosen, wakeAt := r.tracker.advance(now)
	return r.keys(chosen), wakeAt
}

// Obey carries out a command of `windvane rollout`, if it applies.
func (r *Rollout) Obey(command progress.Command, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tracker.obey(command, now)
}

// Progress returns how far the rollout has come.
func (r *Rollout) Progress() *progress.Rollout {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tracker.snapshot()
}

// Obstacle says which object holds the rollout up because it cannot be read. It is empty if there is none.
func (r *Rollout) Obstacle(now time.Time) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tracker.unreadable.describe(now)
}

// End stops all moves. It asks the runner that takes over for a pass of each object, which triggers must not hold back
// where its revision changes. The caller must enqueue them.
func (r *Rollout) End(next *runner.Runner, now time.Time) {
	r.mu.Lock()
	r.tracker.setFrozen(true, now)
	// The approval of the candidate does not cover what the delete guard has come to hold since.
	approved := r.approved && next.HeldDeleteCount() == 0
	var objects []object.Ref
	for _, m := range r.tracker.members.byRef {
		objects = append(objects, m.ref)
		if m.move == nil && next.Rule().Staged == r.candidate.Rule().Staged {
			next.NoteMove(m.ref, approved)
		}
	}
	r.mu.Unlock()
	requestPasses(next, objects)
}
