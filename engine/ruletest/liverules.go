package ruletest

import (
	"context"
	"slices"
	"sync"
	"time"

	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/process/wakeup"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/engine/supervisor"
	"windvane.dev/windvane/rules"
)

// liveRules is the source of a live test's rules. It also follows their supervisors, to tell when those have caught
// up. It is safe for concurrent use.
type liveRules struct {
	changed wakeup.Signal

	mu      sync.Mutex
	desired []*rules.Rule
	// supervisors is keyed by the names of rules. It has an entry for each desired one.
	supervisors map[string]*supervisorState
}

// supervisorState is what is known about the supervisor of one rule.
type supervisorState struct {
	last supervisor.Reconciled
	// isReconciling is true during a reconcile. isBehind is true if something has happened to the rule's rollout since
	// the last one began.
	isReconciling, isBehind bool
	// command is the last one that the test has given.
	command progress.Command
}

func newLiveRules(desired []*rules.Rule) *liveRules {
	l := &liveRules{changed: wakeup.New(), supervisors: map[string]*supervisorState{}}
	l.set(desired)
	return l
}

func (l *liveRules) set(desired []*rules.Rule) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.desired = desired
	for _, rule := range desired {
		if l.supervisors[rule.Name] == nil {
			l.supervisors[rule.Name] = &supervisorState{}
		}
	}
	l.changed.Notify()
}

// Watch implements source.Source.
func (l *liveRules) Watch(ctx context.Context, deliver func(source.Snapshot)) error {
	for {
		deliver(source.Snapshot{Origin: "test", Files: l.files()})
		select {
		case <-l.changed:
		case <-ctx.Done():
			return nil
		}
	}
}

func (l *liveRules) files() (files []rules.File) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, rule := range l.desired {
		files = append(files, rules.File{Name: "rule " + rule.Name, Data: []byte(rule.Text)})
	}
	return files
}

func (l *liveRules) update(rule string, change func(*supervisorState)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(l.supervisors[rule])
}

// reconciling is supervisor.Options.Reconciling.
func (l *liveRules) reconciling(rule string) (done func(supervisor.Reconciled)) {
	l.update(rule, func(s *supervisorState) { s.isReconciling, s.isBehind = true, false })
	return func(outcome supervisor.Reconciled) {
		l.update(rule, func(s *supervisorState) { s.isReconciling, s.last = false, outcome })
	}
}

// noteWork records that an object of a rule has been processed.
func (l *liveRules) noteWork(rule string) {
	l.update(rule, func(s *supervisorState) { s.isBehind = true })
}

// forget drops the outcomes of all reconciles, when the engine stops or its clock jumps. Each rule is reconciled anew.
func (l *liveRules) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.supervisors {
		s.last, s.isBehind = supervisor.Reconciled{}, true
	}
}

// haveCaughtUp reports whether every supervisor has acted on its rule's text and on all that its rollout waits for.
func (l *liveRules) haveCaughtUp() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !slices.ContainsFunc(l.desired, func(rule *rules.Rule) bool {
		s := l.supervisors[rule.Name]
		return s.isReconciling || s.last.Pending || s.last.Revision != rule.Revision ||
			s.isBehind && s.last.Rollout.IsActive() || s.command.AppliesTo(s.last.Rollout)
	})
}

// wakeAt returns when the first pause or timeout of a rollout ends, or zero.
func (l *liveRules) wakeAt() (first time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.supervisors {
		first = pass.Earliest(first, s.last.WakeAt)
	}
	return first
}
