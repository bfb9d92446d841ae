package supervisor

import (
	"context"
	"slices"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/rollout"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world/live"
	"windvane.dev/windvane/rules"
)

// catchUpTimeout is how long a rule may stand still while the watches of its next revision are behind.
const catchUpTimeout = 10 * time.Second

// activation is one period in which a rule runs with the same revisions and settings. Its fields do not change once the
// executor has made it the active one, apart from those that only the supervisor uses.
type activation struct {
	// The embedded revision is the stable one, which outside a rollout is the only one.
	runningRevision
	// candidate and rollout are nil outside a rollout.
	candidate *runningRevision
	rollout   *rollout.Rollout
	state     rollout.State

	// stopping is closed, by stop or at shutdown, when the work items must begin no further writes.
	stopping <-chan struct{}
	stop     context.CancelFunc

	// unfollow takes the rule's last checkpoint when the rule stops.
	unfollow func()
	// objectsUnknown is true while the rollout has not been told of all objects, because a watch had failed.
	objectsUnknown bool
	// nextScopeCleanup is when the ledger entry is next checked for scopes that have become empty.
	nextScopeCleanup time.Time
	// reportedFailure is the state of the watch failure that was last passed to the rule's errored hook.
	reportedFailure string
}

// runningRevision is a revision with its runner.
type runningRevision struct {
	*revision
	// rule is the revision's rule with the settings that are in force.
	rule   *rules.Rule
	runner *runner.Runner
}

// isBlocked reports whether a watch fails that the revision cannot do without.
func (r *runningRevision) isBlocked() bool { return r.cache.Health().Blocked != nil }

// running returns the stable revision and, during a rollout, the candidate. For nil it returns none.
func (a *activation) running() []*runningRevision {
	switch {
	case a == nil:
		return nil
	case a.candidate == nil:
		return []*runningRevision{&a.runningRevision}
	}
	return []*runningRevision{&a.runningRevision, a.candidate}
}

// revisions returns the revisions whose watches the activation uses.
func (a *activation) revisions() (revisions []*revision) {
	for _, r := range a.running() {
		revisions = append(revisions, r.revision)
	}
	return revisions
}

// awaitSuccessors waits until the watches of the next revisions show all that the running ones have acted on.
// A revision with other selectors has other watches, and would undo the latest work if those were behind.
// The rule's queue must be paused. For nil it returns at once.
func (a *activation) awaitSuccessors(ctx context.Context, next []*revision) {
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	for _, running := range a.revisions() {
		for _, successor := range next {
			if successor != running {
				successor.cache.Inputs().CatchUpWith(ctx, running.cache.Inputs())
			}
		}
	}
}

// objects lists the watched objects that any of the revisions may manage.
func (a *activation) objects() (refs []object.Ref) {
	for _, r := range a.running() {
		for ref := range r.cache.Candidates(r.runner) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// parentProgress says how far the watches of the revisions' objects have come. Of two watches that show the same
// objects it has only the wider one, so that no event is replayed twice. A filtered watch feeds no hook, and gives way
// to any other of its kind.
func (a *activation) parentProgress() []object.Progress {
	all := a.cache.ParentProgress()
	if a.candidate == nil {
		return all
	}
	ofCandidate := a.candidate.cache.ParentProgress()
	both := slices.Concat(all, ofCandidate)
	givesWay := func(watch object.Progress) bool {
		return watch.Filtered && slices.ContainsFunc(both, func(other object.Progress) bool {
			return !other.Filtered && other.Resource.Kind.GroupKind() == watch.Resource.Kind.GroupKind()
		})
	}
	all = slices.DeleteFunc(all, givesWay)
	for _, watch := range slices.DeleteFunc(ofCandidate, givesWay) {
		if !slices.ContainsFunc(all, func(other object.Progress) bool { return other.Covers(watch) }) {
			all = append(slices.DeleteFunc(all, watch.Covers), watch)
		}
	}
	return all
}

// process handles one work item, under the revision that its object runs.
func (a *activation) process(ctx context.Context, ref object.Ref, now time.Time) runner.Outcome {
	client := a.clientFor(&a.runningRevision, ref)
	if a.rollout == nil {
		outcome := a.runner.Process(ctx, client, ref, now)
		client.End(outcome.Passed)
		return outcome
	}
	candidateClient := a.clientFor(a.candidate, ref)
	outcome, moved := a.rollout.Process(ctx, rollout.Worlds{Stable: client, Candidate: candidateClient}, ref, now)
	// The stable revision also forgets the look-ups of an object that has moved.
	client.End(outcome.Passed)
	candidateClient.End(outcome.Passed && moved)
	return outcome
}

func (a *activation) clientFor(r *runningRevision, ref object.Ref) *live.Client {
	client := r.cache.ClientFor(ref)
	client.Stopping = a.stopping
	return client
}

// addInFlight changes the number of work items that use the activation's revisions.
func (a *activation) addInFlight(delta int) {
	a.inFlight.Add(delta)
	if a.candidate != nil {
		a.candidate.inFlight.Add(delta)
	}
}
