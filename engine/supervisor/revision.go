package supervisor

import (
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/rollout"
	"windvane.dev/windvane/rules"
)

// watchFailureGrace is how long a watch may fail with an error that could be transient before the rule's status
// shows it.
const watchFailureGrace = 5 * time.Second

// revision is one version of a rule's text, together with its watches.
type revision struct {
	rule      *rules.Rule
	cache     ruleCache
	admission admission
	// isDefined reports whether one of the instance's rules defines a kind.
	isDefined func(schema.GroupVersionKind) bool
	// failingSince is when a required watch began to fail. It is zero while none is failing.
	failingSince time.Time
	// moveBack is the admission of the revision for the objects that a rollout has moved away from it.
	moveBack admission
	// inFlight counts the work items that are being processed with this revision.
	inFlight sync.WaitGroup
}

// health returns the revision's status as far as its watches and permissions determine it. settings is the
// revision whose suspend is in force.
func (r *revision) health(settings *rules.Rule, requeue *requeuer) ruleStatus {
	health := r.cache.Health()
	if health.Blocked == nil {
		r.failingSince = time.Time{}
	} else if r.failingSince.IsZero() {
		r.failingSince = requeue.clock.Now()
	}
	switch {
	case settings.Suspend && !health.Pending:
		return ruleStatus{state: ledger.Suspended}
	case health.Blocked != nil:
		if r.mayBeTransient(health.Blocked) && requeue.waitUntil(r.failingSince.Add(watchFailureGrace)) {
			return ruleStatus{pending: true}
		}
		return statusOf(health.Blocked)
	case health.Pending:
		return ruleStatus{pending: true}
	case health.Denied != nil:
		return ruleStatus{state: ledger.Forbidden, message: health.Denied.Error()}
	case health.Outside != nil:
		return ruleStatus{state: ledger.Running, message: health.Outside.Error()}
	case health.Unwatched != nil:
		return ruleStatus{
			state:   ledger.Running,
			message: "what an earlier revision made may be left: " + health.Unwatched.Error(),
		}
	}
	return ruleStatus{state: ledger.Running}
}

// healthOf returns the health of the first of some revisions that has something to report.
func healthOf(revisions []*revision, settings *rules.Rule, requeue *requeuer) (status ruleStatus) {
	for i, r := range revisions {
		if health := r.health(settings, requeue); i == 0 || status.state == ledger.Running && health.message != "" {
			status = health
		}
	}
	return status
}

// mayBeTransient reports whether a watch error could go away by itself. A kind that is not served counts only if a
// rule defines it, because the API server takes a moment to serve a new one.
func (r *revision) mayBeTransient(err error) bool {
	if notServed, ok := errors.AsType[*kube.NotServedError](err); ok {
		return r.rule.Definition != nil || r.isDefined(notServed.Kind)
	}
	return statusOf(err).state == ledger.Waiting
}

// revisionSet holds the revisions of one rule whose watches are running. It belongs to the supervisor's goroutine.
type revisionSet struct {
	cluster cluster
	peers   peers
	entry   *ruleEntry
	requeue *requeuer
	// byHash is keyed by rules.Rule.Revision.
	byHash map[string]*revision
	// closing tracks the revisions that are waiting for their last work items before their watches stop.
	closing sync.WaitGroup
}

// open returns the revision of a rule's text, and starts its watches if they are not running yet.
func (s *revisionSet) open(rule *rules.Rule) *revision {
	if s.byHash[rule.Revision] == nil {
		cache := s.cluster.openCache(rule, s.entry.withFormer(rule), s.requeue.now)
		s.byHash[rule.Revision] = &revision{rule: rule, cache: cache, isDefined: s.peers.defines}
	}
	return s.byHash[rule.Revision]
}

// openAll opens the revisions that run in a state: the stable one, and then the candidate if there is one.
func (s *revisionSet) openAll(state rollout.State) (revisions []*revision) {
	for _, rule := range state.Running() {
		revisions = append(revisions, s.open(rule.WithSettingsOf(state.Settings)))
	}
	return revisions
}

// closeExcept stops the watches of all revisions other than keep, each once its work items have finished.
func (s *revisionSet) closeExcept(keep ...*revision) {
	for hash, r := range s.byHash {
		if slices.Contains(keep, r) {
			continue
		}
		delete(s.byHash, hash)
		s.closing.Go(func() {
			r.inFlight.Wait()
			r.cache.Close()
			// Its last work items may have recorded child scopes, which the active revision must now watch.
			s.requeue.now()
		})
	}
}
