package pass

import (
	"cmp"
	"sync"

	"windvane.dev/windvane/engine/object"
)

// task is the writes of one action to one object.
type task struct {
	ref object.Ref
	do  func() error
	// alone is true if the task also writes the watched object, so that no other may run at the same time.
	alone bool
}

// runTasks runs tasks in order until the pass is interrupted, and adds their errors to a list.
// Consecutive tasks for different objects of one kind wait for the API server at the same time.
func (w *writer) runTasks(tasks []task, errs *errorList) {
	for len(tasks) > 0 && !w.interrupted(errs) {
		size := 1
		if w.options.Parallel > 1 && len(tasks) > 1 && !w.inBatch && !tasks[0].alone {
			size = batchSize(tasks)
		}
		if size == 1 {
			errs.add(tasks[0].do())
		} else {
			w.runBatch(tasks[:size], errs)
		}
		tasks = tasks[size:]
	}
}

// runAll is runTasks for a caller that has no list of errors.
func (w *writer) runAll(tasks []task) error {
	var errs errorList
	w.runTasks(tasks, &errs)
	return errs.err()
}

// batchSize counts the leading tasks that are for different objects of one kind.
func batchSize(tasks []task) int {
	seen := map[object.Ref]bool{}
	for i, t := range tasks {
		if seen[t.ref] || t.ref.Kind != tasks[0].ref.Kind {
			return i
		}
		seen[t.ref] = true
	}
	return len(tasks)
}

// runBatch runs tasks on several goroutines. Each holds the writer's lock except while it is
// in unlocked, so the state of the pass needs no other locking.
func (w *writer) runBatch(tasks []task, errs *errorList) {
	width, extraBytes := w.memory.WritesInFlight(min(w.options.Parallel, len(tasks)))
	defer w.memory.Free(extraBytes)
	var failures batchErrors
	next := 0
	w.inBatch = true
	var workers sync.WaitGroup
	for range width {
		workers.Go(func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			for next < len(tasks) && w.checkInterrupted() == nil {
				i := next
				next++
				failures.add(i, w.recovering(tasks[i].do))
			}
		})
	}
	workers.Wait()
	w.inBatch = false
	if failures.count > 0 {
		errs.add(failures.worst)
		errs.count += failures.count - 1
	}
	if next < len(tasks) {
		w.interrupted(errs)
	}
}

// batchErrors is an errorList for tasks that end in any order. Of equally severe errors it keeps that
// of the first task, so that the same failures give the same message. It does not hold on to the others.
type batchErrors struct {
	errorList
	worstTask int
}

func (b *batchErrors) add(task int, err error) {
	if err == nil {
		return
	}
	b.count++
	if b.worst == nil || cmp.Or(severity(err)-severity(b.worst), b.worstTask-task) > 0 {
		b.worst, b.worstTask = err, task
	}
}

// unlocked makes a slow call to the world, during which the other tasks of a batch may run.
func (w *writer) unlocked(call func() (*object.Object, error)) (*object.Object, error) {
	if w.inBatch {
		w.mu.Unlock()
		defer w.mu.Lock()
	}
	return call()
}
