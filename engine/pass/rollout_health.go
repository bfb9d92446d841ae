package pass

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// reactionTime is how long a controller gets to react to a changed child, if its status does not say which generation
// it describes.
const reactionTime = 15 * time.Second

// Health is what a pass has found out about an object for a staged rollout.
type Health struct {
	// Managed is false if the rule leaves the object alone: it is gone, is being deleted, is paused or does not match.
	Managed bool
	// Failing is true if the pass did not succeed, for a cause that lies with the rule or the object.
	Failing bool
	// Problem says why a moved object is not healthy, with no Secret value. It is empty if the object is healthy, or if
	// it does not count.
	Problem string
	// Blocked is true if the pass has stopped before an action that writes, or has found the update of a child false.
	Blocked bool
	// Unwritten says why the candidate has yet to write for a moved object that has no Problem. The object's health then
	// says nothing about the candidate.
	Unwritten string
}

// healthState is the part of State that belongs to the healthJudge. It is about one rollout.
type healthState struct {
	rollout string
	// changedAt is when the candidate last changed something for the object, or first found it changed.
	changedAt time.Time
	// unchanged is true if the candidate's first pass had nothing to change, so that the object does not count.
	unchanged bool
}

// healthJudge decides whether an object is healthy, before and after a rollout moves it.
type healthJudge struct {
	*passContext
	eval         *evaluator
	inventory    *inventory
	receipts     *receiptStore
	children     *childWriter
	actionRunner *actionRunner
}

// judge returns the health of the object after a pass that ended with this error, or nil if the pass cannot tell.
func (h *healthJudge) judge(outcome error) *Health {
	if !h.canJudge() {
		return nil
	}
	if h.Staging.Move != nil {
		h.noteChanges()
	}
	reason, retry := classify(outcome)
	switch {
	case reason.Interrupted():
		return nil
	case reason == Skipped || reason == Unmatched || h.parent != nil && isTerminating(h.parent):
		return &Health{}
	}
	stopped := h.stoppedBeforeWrite(outcome)
	health := &Health{
		Managed: true, Failing: outcome != nil && !retry.Transient, Blocked: stopped || h.children.updateIsFalse,
	}
	if h.Staging.Move == nil {
		return health
	}
	switch err := h.recovering(func() error { return h.problem(outcome) }); {
	case err != nil:
		health.Problem = h.message(err)
	case h.State.health.unchanged:
	case stopped:
		health.Unwritten = h.message(outcome)
	case h.children.withheldBy != "":
		health.Unwritten = h.children.withheldBy + ": its update is withheld, because update is false"
	}
	return health
}

// canJudge reports whether the pass is one of a rollout, and has seen enough of its object.
func (h *healthJudge) canJudge() bool {
	if h.Staging == nil || h.MatchOnly && !h.cleaningUp {
		return false
	}
	// An object that could not be read may be none of the rule's, unless it has moved. Its pass is tried again.
	return !h.unread || h.Staging.Move != nil
}

// stoppedBeforeWrite reports whether a pass that ended with this error has left out an action that writes or sends.
func (h *healthJudge) stoppedBeforeWrite(outcome error) bool {
	if outcome == nil || h.cleaningUp || h.children.guard.complete {
		return false
	}
	writes := func(a *rules.Action) bool { return a.Wait == nil && a.Fail == nil && a.Announce == nil }
	return slices.ContainsFunc(h.rule.Actions[h.actions[h.actionRunner.stoppedAt].position:], writes)
}

// noteChanges records whether this pass of the candidate has changed anything.
func (h *healthJudge) noteChanges() {
	if h.State.health == nil || h.State.health.rollout != h.Staging.Rollout {
		h.State.health = &healthState{rollout: h.Staging.Rollout}
	}
	isChange := func(c Change) bool { return !slices.Contains([]Effect{Recorded, Logged, Warned, Emitted}, c.Effect) }
	isStatus := func(c Change) bool { return c.Effect == StatusWritten }
	// A later write of the status only reports on the children, which it gives nothing new to react to.
	for _, c := range h.changes {
		if isChange(c) && (!isStatus(c) || h.State.health.changedAt.IsZero()) {
			h.State.health.changedAt = h.Now
		}
	}
}

// problem returns the reason why a moved object is not healthy, or nil.
func (h *healthJudge) problem(outcome error) error {
	move, state := h.Staging.Move, h.State.health
	if state.unchanged {
		return nil
	}
	before, excused := sets.New(move.Children...), sets.New(move.Unready...)
	changed := slices.DeleteFunc(h.subjects(), func(s subject) bool { return before.Has(s.content) })
	if state.changedAt.IsZero() && len(changed) > 0 {
		state.changedAt = h.Now
	}
	if unsynced := h.inventory.unsynced; len(unsynced) > 0 && outcome == nil && !move.Failing {
		if slices.ContainsFunc(h.rule.Actions, h.hasHiddenChildren) {
			return unsynced[0].Err
		}
	}
	if state.changedAt.IsZero() && outcome == nil && !h.again {
		state.unchanged = h.children.withheldBy == "" && !h.children.keptStableShared
		return nil
	}
	changed = slices.DeleteFunc(changed, func(s subject) bool { return excused.Has(s.name) })
	if h.rule.Rollout.Healthy != nil && !move.Unhealthy {
		return h.customProblem(outcome, changed)
	}
	if outcome != nil && !move.Failing {
		return outcome
	}
	return h.checkReady(changed)
}

// checkReady returns an error unless all changed children are ready, by a status that is current.
func (h *healthJudge) checkReady(changed []subject) error {
	for _, s := range changed {
		if ready, err := h.isReady(s); err != nil {
			return prefix(s.shown, err)
		} else if !ready {
			return fmt.Errorf("%s is not ready", s.shown)
		}
	}
	return h.checkCurrent(changed)
}

func (h *healthJudge) hasHiddenChildren(action *rules.Action) bool {
	return h.inventory.unsyncedFor(action) != nil
}

// customProblem is problem for a rule that sets healthy.
func (h *healthJudge) customProblem(outcome error, changed []subject) error {
	if err := h.checkCurrent(changed); err != nil {
		return err
	}
	// The pass may not have written everything, so healthy would judge the state before it.
	if reason, _ := classify(outcome); (reason.IsFailure() || h.stoppedBeforeWrite(outcome)) && !h.Staging.Move.Failing {
		return outcome
	}
	h.eval.setOutcome(outcome)
	h.eval.object = h.eval.expose(h.current)
	h.eval.vars = nil
	healthy, err := h.rule.Rollout.Healthy.Bool(h.eval.env())
	if err == nil && !healthy {
		return fmt.Errorf("%s is false", h.rule.Rollout.Healthy)
	}
	return prefix("rollout.healthy", err)
}

// checkCurrent returns an error if the status of a changed child may still describe what it was before.
func (h *healthJudge) checkCurrent(changed []subject) error {
	if h.again {
		return errors.New("another pass must follow")
	}
	reactedAt := h.State.health.changedAt.Add(min(reactionTime, h.rule.Rollout.Timeout/2))
	for _, s := range changed {
		value := s.value()
		observed, reports := observedGeneration(value["status"])
		generation := generationOf(value)
		switch {
		case observed > 0 && observed < generation:
		case observed == 0 && reports && generation > 1 && h.Now.Before(reactedAt):
			h.requeueAt(reactedAt)
		default:
			continue
		}
		return fmt.Errorf("the controller of %s has not reported on its change yet", s.shown)
	}
	return nil
}

func generationOf(value map[string]any) int64 {
	generation, _ := jsonvalue.AsInt(fields.Path{"metadata", "generation"}.Get(value))
	return generation
}

// observedGeneration returns the newest generation that a status or one of its conditions describes, or zero. It also
// returns whether the status reports on health in one of the usual ways.
func observedGeneration(status any) (generation int64, reports bool) {
	conditions := merge.AsList(fields.Path{"conditions"}.Get(status))
	for _, report := range append(conditions, status) {
		observed, _ := jsonvalue.AsInt(fields.Path{"observedGeneration"}.Get(report))
		generation = max(generation, observed)
	}
	for _, key := range []string{"ready", "phase", "state"} {
		reports = reports || fields.Path{key}.Get(status) != nil
	}
	return generation, reports || slices.ContainsFunc(conditions, func(condition any) bool {
		return slices.Contains([]string{"Ready", "Available", "Healthy"}, object.TextAt(condition, "type"))
	})
}
