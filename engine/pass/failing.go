package pass

import "windvane.dev/windvane/engine/object"

// Failures is how many objects' last pass ended as Failed or Conflict, and why that of the first by name did.
type Failures struct {
	Count int
	First string
}

// Failures holds no Secret value.
func (r *Runner) Failures() Failures {
	r.book.mu.Lock()
	defer r.book.mu.Unlock()
	failures := Failures{Count: len(r.book.failing)}
	for _, text := range r.book.failing {
		if failures.First == "" || text < failures.First {
			failures.First = text
		}
	}
	return failures
}

// noteOutcome records how an object's pass ended.
func (b *book) noteOutcome(ref object.Ref, result Result) {
	if result.Reason == Stale || result.Reason == Throttled {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if result.Reason == Failed || result.Reason == Conflict {
		put(&b.failing, ref, ref.String()+": "+result.Message)
	} else {
		delete(b.failing, ref)
	}
}
