package supervisor

import (
	"reflect"
	"time"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/rollout"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/rules"
)

// progressInterval is the least time between two writes of a rollout in which only the counts have changed.
const progressInterval = 2 * time.Second

// rolloutKeeper connects a rule's rollout with the ledger: it reads which revisions run, passes commands on, and finds
// the progress to store. It belongs to the supervisor's goroutine.
type rolloutKeeper struct {
	options  *Options
	entry    *ruleEntry
	executor *executor
	requeue  *requeuer
	// compiled holds the revisions of the last call of current, so that their stored texts are compiled only once.
	compiled map[string]*rules.Rule
	// nextUpdate is when changed counts may next be stored.
	nextUpdate time.Time
	// unrecorded is the serial of a rollout that has moved objects and that the ledger knows nothing of, or zero.
	unrecorded int64
}

// current returns the state that the ledger has, with the newest progress. desired may be nil.
func (k *rolloutKeeper) current(desired *rules.Rule) (state rollout.State) {
	if k.unrecorded != 0 {
		return state // The objects may run any revision, so none is known to be good.
	}
	entry := k.entry.lastOrFormer(desired)
	known := k.compiled
	k.compiled = map[string]*rules.Rule{}
	load := func(revision string, compile func() *rules.Rule) *rules.Rule {
		rule := known[revision]
		if desired != nil && desired.Revision == revision {
			rule = desired
		} else if rule == nil && revision != "" {
			rule = compile()
		}
		k.compiled[revision] = rule
		return rule
	}
	state.Stable = load(entry.GoodRevision, entry.Rule)
	state.Settings = state.Stable
	if state.Stable == nil || entry.Rollout == nil {
		return state
	}
	if candidate := load(entry.Rollout.Candidate, entry.CandidateRule); candidate != nil && candidate.Rollout != nil {
		state.Candidate, state.Settings, state.Progress = candidate, candidate, entry.Rollout
	}
	if running := k.running(); running != nil && state.Progress.IsActive() {
		if latest := running.Progress(); latest.ID == state.Progress.ID {
			state.Progress = latest
		}
	}
	return state
}

// findUnrecorded reports whether the ledger has been restored from a backup that is older than a rollout. Its stable
// revision would then take all objects back. It looks only before the rule's first start in this process.
func (k *rolloutKeeper) findUnrecorded(term *LeaderTerm, t transition) bool {
	keepsStable := t.from.Stable != nil && t.to.Stable.Revision == t.from.Stable.Revision
	if k.executor.activeRevision() != nil || !keepsStable || t.to.Settings.Rollout == nil {
		return false
	}
	entry := k.entry.lastOrFormer(t.to.Settings)
	recorded := max(entry.LastRollout, entry.GoodSince.UnixMilli())
	for _, r := range t.revisions {
		reader := k.executor.newRunner(term, r.rule, nil, false)
		for ref := range r.cache.Candidates(reader) {
			o, _ := r.cache.ClientFor(ref).Parent(term.WorkCtx, ref) // An object that cannot be read shows no rollout.
			if move := reader.LastMove(o); move != nil && move.Serial > recorded {
				k.unrecorded = max(k.unrecorded, move.Serial)
			}
		}
	}
	return k.unrecorded != 0
}

// stateAfter returns the state that follows the current one if a text is the desired one.
func (k *rolloutKeeper) stateAfter(current rollout.State, desired *rules.Rule) rollout.State {
	return current.Next(desired, k.command(), k.options.Now())
}

func (k *rolloutKeeper) running() *rollout.Rollout {
	if active := k.executor.activeRevision(); active != nil {
		return active.rollout
	}
	return nil
}

func (k *rolloutKeeper) command() progress.Command {
	return k.entry.approval().Rollout
}

// advance passes a waiting command to the running rollout, and lets that go on. While it is frozen, no object moves.
// It returns when time alone will let it go on, or zero.
func (k *rolloutKeeper) advance(frozen bool) time.Time {
	running := k.running()
	if running == nil {
		return time.Time{}
	}
	now := k.options.Now()
	// While a watch fails, the objects that it hides must not be taken for none.
	active := k.executor.activeRevision()
	blocked := active.candidate.isBlocked()
	if active.objectsUnknown && !blocked {
		active.objectsUnknown = false
		running.Expect(active.objects())
		k.executor.enqueueAll(false)
	}
	running.Obey(k.command(), now)
	enqueue, wakeAt := running.Advance(frozen || blocked, now)
	for _, ref := range enqueue {
		k.executor.enqueue(ref, false)
	}
	if !wakeAt.IsZero() {
		k.requeue.after(wakeAt.Sub(now))
	}
	return wakeAt
}

// obstacle is Rollout.Obstacle of the running rollout, if there is one.
func (k *rolloutKeeper) obstacle() string {
	if running := k.running(); running != nil {
		return running.Obstacle(k.options.Now())
	}
	return ""
}

// next returns the progress to publish, or nil. That is the stored one while only the counts have changed, and those
// were stored a moment ago.
func (k *rolloutKeeper) next() *progress.Rollout {
	running, stored := k.running(), k.entry.last.Rollout
	if running == nil || stored == nil {
		return stored
	}
	latest := running.Progress()
	// The end of a rollout is stored by making its candidate the last good revision.
	if latest.ID != stored.ID || latest.Phase == progress.Complete || reflect.DeepEqual(latest, stored) {
		return stored
	}
	sameStage := latest.Phase == stored.Phase && latest.Step == stored.Step && latest.Stops == stored.Stops
	if sameStage && k.requeue.waitUntil(k.nextUpdate) {
		return stored
	}
	k.nextUpdate = k.options.Clock.Now().Add(progressInterval)
	return latest
}

// removeUsedCommand removes a command once its effect is in the ledger, or if it can have none.
func (k *rolloutKeeper) removeUsedCommand(term *LeaderTerm) {
	given := k.command()
	if given.Verb == "" || given.AppliesTo(k.entry.last.Rollout) {
		return
	}
	err := k.entry.changeApproval(term, func(approval *ledger.Approval) {
		if approval.Rollout == given { // Someone may have given another command meanwhile.
			approval.Rollout = progress.Command{}
		}
	})
	if err != nil {
		k.requeue.retry("cannot remove a used command", err)
	}
}

// withRollout adds a rollout, which may be nil, and its obstacle to the status of a rule that runs.
func (s ruleStatus) withRollout(rule rules.ID, stored *progress.Rollout, obstacle string) ruleStatus {
	if stored == nil || s.state != ledger.Running {
		return s
	}
	message := stored.Message(rule.String())
	for _, more := range []string{obstacle, s.message} {
		if more != "" {
			message += "\nAlso, " + more
		}
	}
	if stored.IsStopped() {
		return ruleStatus{state: ledger.Halted, message: message}
	}
	return ruleStatus{state: ledger.RollingOut, message: message}
}
