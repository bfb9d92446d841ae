package release

import (
	"context"
	"errors"
	"slices"
	"time"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
)

const (
	// settleTime lets a live engine see a stop or a pause, and end the passes that it had begun.
	settleTime = time.Second
	maxRounds  = 10
	// restTime is how long a live engine may take to say that it has stopped a rule. One that has died never says so.
	restTime = 10 * time.Second
)

// ErrPutBack says that a live engine undoes the work.
var ErrPutBack = errors.New("a running engine puts the finalizers back")

// Instance is an instance whose finalizers are to come off.
type Instance struct {
	Client *kube.Client
	Ledger *ledger.Ledger
	// Released is told of each object that loses a finalizer.
	Released func(rule, finalizer string, from object.Ref)
}

// task is a hold to give up, except in some namespaces.
type task struct {
	rule   string
	hold   ledger.FinalizerScope
	spared []string
}

// Release takes the finalizers of some rules off. A rule that is not removed keeps its record of them, as it may run again.
func (in Instance) Release(ctx context.Context, entries []ledger.Entry) error {
	if err := in.drain(ctx, tasksOf(entries), 2); err != nil {
		return err
	}
	removed := slices.DeleteFunc(slices.Clone(entries), func(e ledger.Entry) bool { return e.RemovedAt.IsZero() })
	return in.forget(ctx, tasksOf(removed))
}

// Stop tells live engines to put no finalizer back, and takes all of them off.
func (in Instance) Stop(ctx context.Context) error {
	if err := in.Ledger.Stop(ctx); err != nil {
		return err
	}
	var done []task
	for {
		// An engine may have recorded another finalizer before it saw the stop.
		tasks := slices.DeleteFunc(tasksOf(in.Ledger.Entries()), func(t task) bool {
			return slices.ContainsFunc(done, func(d task) bool { return d.hold == t.hold })
		})
		if len(tasks) == 0 {
			// The time for which the stop holds against new engines counts from here.
			return in.Ledger.Stop(ctx)
		}
		if err := in.drainAtRest(ctx, tasks); err != nil {
			return err
		}
		if err := in.forget(ctx, tasks); err != nil {
			return err
		}
		done = append(done, tasks...)
	}
}

func tasksOf(entries []ledger.Entry) (tasks []task) {
	for i := range entries {
		for _, hold := range entries[i].Finalizers {
			tasks = append(tasks, task{rule: entries[i].Name, hold: hold})
		}
	}
	return tasks
}

// drainAtRest follows a stop or a pause. It first waits for the rules' last passes to end, which the ledger shows.
func (in Instance) drainAtRest(ctx context.Context, tasks []task) error {
	runs := func(t task) bool {
		entry, _ := in.Ledger.Entry(t.rule)
		return entry.State == ledger.Running && entry.RemovedAt.IsZero()
	}
	for deadline := time.Now().Add(restTime); slices.ContainsFunc(tasks, runs) && time.Now().Before(deadline); {
		if err := sleep(ctx, settleTime/5); err != nil {
			return err
		}
		if err := in.Ledger.Refresh(ctx); err != nil {
			return err
		}
	}
	return in.drain(ctx, tasks, maxRounds)
}

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// drain sweeps until a round after the first finds nothing. A task that fails holds up no other.
func (in Instance) drain(ctx context.Context, tasks []task, rounds int) error {
	var failures []error
	for round := 1; len(tasks) > 0; round++ {
		found := 0
		tasks = slices.DeleteFunc(slices.Clone(tasks), func(t task) bool {
			released, err := Sweep(ctx, in.Client, t.hold, func(namespace string) bool { return slices.Contains(t.spared, namespace) })
			for _, ref := range released {
				in.Released(t.rule, t.hold.Name, ref)
			}
			found += len(released)
			failures = append(failures, err)
			return err != nil
		})
		if found == 0 && round > 1 {
			break
		}
		if round == rounds {
			return errors.Join(append(failures, ErrPutBack)...)
		}
		if err := sleep(ctx, settleTime); err != nil {
			return err
		}
	}
	return errors.Join(failures...)
}

// forget takes emptied holds out of the ledger: the right to look for them may be about to go.
func (in Instance) forget(ctx context.Context, tasks []task) error {
	if err := in.Ledger.Refresh(ctx); err != nil {
		return err
	}
	for _, t := range tasks {
		if _, known := in.Ledger.Entry(t.rule); !known {
			continue
		}
		err := in.Ledger.Update(ctx, t.rule, func(entry *ledger.Entry) {
			entry.Finalizers = slices.DeleteFunc(entry.Finalizers, func(hold ledger.FinalizerScope) bool { return hold == t.hold })
			for _, namespace := range t.spared {
				rest := t.hold
				if rest.Namespace = namespace; !slices.Contains(entry.Finalizers, rest) {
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
