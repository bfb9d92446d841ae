package pass

import (
	"sync"

	"windvane.dev/windvane/engine/object"
)

// task is the writes to one object.
type task struct {
	ref object.Ref
	do  func() error
}

// perform runs tasks in order, except that neighbours of one kind, on different objects, may overlap.
func (p *pass) perform(tasks []task, into *faults) {
	for len(tasks) > 0 {
		size := 1
		if p.options.Parallel > 1 && len(tasks) > 1 && !p.parallel {
			size = batchSize(tasks)
		}
		if size == 1 {
			into.add(tasks[0].do())
		} else {
			for _, err := range p.overlap(tasks[:size]) {
				into.add(err)
			}
		}
		tasks = tasks[size:]
	}
}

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

// overlap runs tasks on several goroutines. Only one runs at a time, except while it is in await.
func (p *pass) overlap(tasks []task) []error {
	errs, next := make([]error, len(tasks)), 0
	p.parallel = true
	var crew sync.WaitGroup
	for range min(p.options.Parallel, len(tasks)) {
		crew.Go(func() {
			p.turnstile.Lock()
			defer p.turnstile.Unlock()
			for next < len(tasks) {
				i := next
				next++
				errs[i] = p.guarded(tasks[i].do)
			}
		})
	}
	crew.Wait()
	p.parallel = false
	return errs
}

// await makes a call of the world that may take long, during which other tasks may run.
func (p *pass) await(call func() (*object.Object, error)) (*object.Object, error) {
	if p.parallel {
		p.turnstile.Unlock()
		defer p.turnstile.Lock()
	}
	return call()
}
