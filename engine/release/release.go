// Package release removes an instance's finalizers from objects without running their actions. It deletes none
// of those objects.
package release

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/process/wakeup"
	"windvane.dev/windvane/engine/status"
)

const (
	// settleTime is long enough for a running engine to see a stop or a pause, and to finish its passes in flight.
	settleTime = time.Second
	maxRounds  = 10
	// idleTimeout limits the wait for an engine to record that it has stopped a rule. A dead engine never does.
	idleTimeout = 10 * time.Second
)

// ErrFinalizersReturn means that a running engine keeps adding the finalizers back.
var ErrFinalizersReturn = errors.New("a running engine puts the finalizers back")

// Instance is an instance whose finalizers are to be removed.
type Instance struct {
	Client *kube.Client
	Ledger *ledger.Ledger
	// Released is called for each object that a finalizer was removed from.
	Released func(rule, finalizer string, from object.Ref)
}

// task is the removal of one rule's finalizer from one finalizer scope.
type task struct {
	rule  string
	scope ledger.FinalizerScope
	// except lists the namespaces in which the finalizer stays.
	except []string
}

// Release removes the finalizers of the named rules, or of all rules if there are no names. The ledger keeps the
// finalizer scopes of a rule that still exists, because the rule may run again.
func (in Instance) Release(ctx context.Context, names []string) error {
	isUnnamed := func(e ledger.Entry) bool { return len(names) > 0 && !slices.Contains(names, e.Name) }
	entries := slices.DeleteFunc(in.Ledger.Entries(), isUnnamed)
	if err := in.drain(ctx, tasksOf(entries), 2); err != nil {
		return err
	}
	removed := slices.DeleteFunc(entries, func(e ledger.Entry) bool { return e.RemovedAt.IsZero() })
	return in.forget(ctx, tasksOf(removed))
}

// Stop tells running engines to stop work, and then removes the finalizers of every rule and the published status.
func (in Instance) Stop(ctx context.Context) error {
	if err := in.Ledger.Stop(ctx); err != nil {
		return err
	}
	var done []task
	for {
		// An engine may have recorded another finalizer before it saw the stop.
		tasks := slices.DeleteFunc(tasksOf(in.Ledger.Entries()), func(t task) bool {
			return slices.ContainsFunc(done, func(d task) bool { return d.scope == t.scope })
		})
		if len(tasks) == 0 {
			// Stop again, so that the period in which a starting engine may not lift the stop begins now.
			return errors.Join(in.Ledger.Stop(ctx), in.removeStatus(ctx))
		}
		if err := in.drainWhenIdle(ctx, tasks); err != nil {
			return err
		}
		if err := in.forget(ctx, tasks); err != nil {
			return err
		}
		done = append(done, tasks...)
	}
}

// removeStatus deletes the ConfigMaps of the instance's status. They block nothing, so they may stay if the caller
// lacks the permission.
func (in Instance) removeStatus(ctx context.Context) error {
	namespace, name := in.Ledger.Instance()
	if err := status.Remove(ctx, in.Client, namespace, name); !apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

func tasksOf(entries []ledger.Entry) (tasks []task) {
	for i := range entries {
		for _, scope := range entries[i].Finalizers {
			tasks = append(tasks, task{rule: entries[i].Name, scope: scope})
		}
	}
	return tasks
}

// drainWhenIdle is drain for use after a stop or a pause. It first waits until the ledger shows that the rules are
// no longer running, so that no pass in flight adds a finalizer back.
func (in Instance) drainWhenIdle(ctx context.Context, tasks []task) error {
	deadline := time.Now().Add(idleTimeout)
	for slices.ContainsFunc(tasks, in.stillRuns) && time.Now().Before(deadline) {
		if !wakeup.Sleep(ctx, settleTime/5) {
			return ctx.Err()
		}
		if err := in.Ledger.Refresh(ctx); err != nil {
			return err
		}
	}
	return in.drain(ctx, tasks, maxRounds)
}

// stillRuns reports whether the ledger shows the rule of a task in a state that a stop or a pause would have ended.
func (in Instance) stillRuns(t task) bool {
	entry, _ := in.Ledger.Entry(t.rule)
	runs := entry.State == ledger.Running || entry.State == ledger.RollingOut || entry.State == ledger.Halted
	return runs && entry.RemovedAt.IsZero()
}

// drain repeats the tasks until a round after the first finds no finalizer, for at most the given number of rounds.
// A task that fails is not repeated, and does not stop the others.
func (in Instance) drain(ctx context.Context, tasks []task, rounds int) error {
	var failures []error
	for round := 1; len(tasks) > 0; round++ {
		found := 0
		tasks = slices.DeleteFunc(slices.Clone(tasks), func(t task) bool {
			skip := func(namespace string) bool { return slices.Contains(t.except, namespace) }
			released, err := Sweep(ctx, in.Client, t.scope, skip)
			for _, ref := range released {
				in.Released(t.rule, t.scope.Name, ref)
			}
			found += len(released)
			failures = append(failures, err)
			return err != nil
		})
		if found == 0 && round > 1 {
			break
		}
		if round == rounds {
			return errors.Join(append(failures, ErrFinalizersReturn)...)
		}
		if !wakeup.Sleep(ctx, settleTime) {
			return ctx.Err()
		}
	}
	return errors.Join(failures...)
}

// forget removes the tasks' finalizer scopes from the ledger. Otherwise the next engine would try to watch them, and
// may no longer have the permission. The namespaces that a task skipped stay recorded.
func (in Instance) forget(ctx context.Context, tasks []task) error {
	if err := in.Ledger.Refresh(ctx); err != nil {
		return err
	}
	for _, t := range tasks {
		if _, known := in.Ledger.Entry(t.rule); !known {
			continue
		}
		err := in.Ledger.Update(ctx, t.rule, func(entry *ledger.Entry) {
			entry.Finalizers = slices.DeleteFunc(entry.Finalizers, func(s ledger.FinalizerScope) bool { return s == t.scope })
			for _, namespace := range t.except {
				rest := t.scope
				rest.Namespace = namespace
				if !slices.Contains(entry.Finalizers, rest) {
					entry.Finalizers = append(entry.Finalizers, rest)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
