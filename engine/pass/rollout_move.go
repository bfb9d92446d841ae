package pass

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// maxMoveChildren is the most children that a marks.Move describes. Any others count as changed, and as ready before.
const maxMoveChildren = 1000

// Staging says where an object stands in a staged rollout.
type Staging struct {
	// Rollout is the ID of the rollout.
	Rollout string
	// Move is nil if the object runs the stable revision.
	Move *marks.Move
	// Awaited is true if the rollout cannot go on until it learns the object's health, which takes a whole pass.
	Awaited bool
}

// MoveRequest asks the candidate of a rollout to take an object over from the stable revision.
type MoveRequest struct {
	Rollout string
	Serial  int64
	Stable  *rules.Rule
	// Failing is true if the object's last pass under the stable revision did not succeed.
	Failing bool
	// Disturbed is true if the engine has just updated the children of many objects, this one among them. If it is not
	// healthy now, that says nothing about how it usually is.
	Disturbed bool
}

// ReadMove returns the record that a rollout has left on an object, or nil. The object may be nil.
func (r *Reconciler) ReadMove(o *object.Object, rollout string) *marks.Move {
	if move := r.LastMove(o); move.IsOf(rollout) {
		return move
	}
	return nil
}

// LastMove is ReadMove for whichever rollout has last moved the object.
func (r *Reconciler) LastMove(o *object.Object) *marks.Move { return r.signer.ReadMove(o, r.names) }

// Move records on an object that it runs this revision from now on, and how healthy it is. It runs no action. It
// returns nil if the object is gone or is being deleted.
func (r *Reconciler) Move(ctx context.Context, request Request, move MoveRequest) (*marks.Move, error) {
	p := r.newPass(ctx, request)
	defer p.memory.Close()
	var record *marks.Move
	err := p.recovering(func() error {
		if err := p.load(); err != nil || p.parent == nil || isTerminating(p.parent) {
			return err
		}
		if record = r.ReadMove(p.parent, move.Rollout); record != nil {
			return nil
		}
		if err := p.recallRecords(); err != nil {
			return err
		}
		record = p.health.before(move)
		return p.writeMove(record)
	})
	if err != nil {
		return nil, errors.New(p.message(err))
	}
	return record, nil
}

// DistrustInputs makes the deletes of an object's first passes under a candidate count for the delete guard. They were
// counted when the rollout began, but since then an input may have changed that no pass of the stable revision reads.
func (r *Reconciler) DistrustInputs(state *State) {
	if !r.specOnly {
		state.baseline.carriedCause = cmp.Or(state.baseline.carriedCause, "an input during the rollout")
	}
}

// Matches reports whether an object matches the rule, or may do so. It only reads.
func (r *Reconciler) Matches(ctx context.Context, w world.World, ref object.Ref, now time.Time) (matches bool) {
	p := r.newPass(ctx, Request{World: w, Ref: r.Key(ref), Now: now, State: &State{}})
	defer p.memory.Close()
	err := p.recovering(func() (err error) {
		if !r.Watches(p.Ref) {
			return nil
		}
		if err = p.load(); err == nil && p.parent != nil && !isTerminating(p.parent) && !p.paused() {
			matches, err = p.matches()
		}
		return err
	})
	return matches || err != nil
}

func (p *pass) writeMove(record *marks.Move) error {
	text, err := p.signer.SealMove(p.Ref, *record)
	if err != nil {
		return err
	}
	annotations := map[string]any{marks.MoveAnnotation(p.instance(), p.id.Name): text}
	change := Change{Effect: Recorded, Detail: "the move to revision " + p.rule.Revision}
	return p.writer.patchOwnMetadata(change, map[string]any{"annotations": annotations})
}

// checkStaging makes sure that the object's record agrees with the revision that the pass runs.
func (p *pass) checkStaging() error {
	if p.Staging == nil || p.parent == nil {
		return nil
	}
	recorded := p.ReadMove(p.parent, p.Staging.Rollout) != nil
	switch {
	case recorded && p.Staging.Move == nil:
		return changedSinceRead(p.Ref) // The cache has only now shown a move that the last leader made.
	case !recorded && p.Staging.Move != nil && !isTerminating(p.parent) && !p.rule.Suspend && !p.paused():
		return p.writeMove(p.Staging.Move) // Someone has dropped the annotation, as kubectl replace does.
	}
	return nil
}

// before returns the record of an object that is about to move. What it lists as wrong does not count afterwards.
func (h *healthJudge) before(move MoveRequest) *marks.Move {
	record := &marks.Move{Rollout: move.Rollout, Serial: move.Serial, Stable: move.Stable.Staged, Failing: move.Failing}
	subjects := h.subjects()
	for _, s := range subjects[:min(len(subjects), maxMoveChildren)] {
		record.Children = append(record.Children, s.content)
		if ready, err := h.isReady(s); err == nil && !ready {
			record.Unready = append(record.Unready, s.name)
		}
	}
	// A new healthy may be false only because it reads what the candidate has yet to make, or because of a typo.
	healthy, earlier := h.rule.Rollout.Healthy, move.Stable.Rollout
	established := healthy != nil && earlier != nil && earlier.Healthy != nil &&
		earlier.Healthy.String() == healthy.String()
	if established || healthy != nil && move.Failing {
		var outcome error
		if move.Failing {
			outcome = stopf(Waiting, "the stable revision does not reconcile the object")
		}
		h.eval.setOutcome(outcome)
		isHealthy, err := healthy.Bool(h.eval.env())
		record.Unhealthy = err == nil && !isHealthy
	}

	// An object may still be recovering from a candidate that was withdrawn. Then only that is excused which was wrong
	// before the first move too.
	usual := h.LastMove(h.parent)
	if !h.hasJustMovedBack(usual, record, subjects) {
		if !move.Disturbed {
			return record
		}
		usual = &marks.Move{}
	}
	record.Failing = record.Failing && usual.Failing
	record.Unhealthy = record.Unhealthy && usual.Unhealthy
	record.Unready = slices.DeleteFunc(record.Unready, func(name string) bool {
		return !slices.Contains(usual.Unready, name)
	})
	return record
}

// hasJustMovedBack reports whether an object with an earlier record, which may be nil, has recently been given back the
// children that it had before that move.
func (h *healthJudge) hasJustMovedBack(earlier, record *marks.Move, subjects []subject) bool {
	if earlier == nil || earlier.Stable != record.Stable || !sets.New(record.Children...).HasAll(earlier.Children...) {
		return false
	}
	var written object.Timestamp
	for _, s := range subjects {
		if s.object == nil {
			continue
		}
		for _, entry := range s.object.Managed {
			if entry.Manager == h.childManager() {
				written = max(written, entry.Time)
			}
		}
	}
	return written == 0 || h.Now.Sub(time.Unix(int64(written), 0)) < h.rule.Rollout.Timeout+time.Second
}
