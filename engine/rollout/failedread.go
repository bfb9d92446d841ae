package rollout

import (
	"fmt"
	"time"

	"windvane.dev/windvane/engine/object"
)

// readFailureGrace is how long the reads of an object may fail before the rule's status shows it.
const readFailureGrace = 5 * time.Second

// failedRead is the first of an object's failed reads. The zero value stands for none.
type failedRead struct {
	ref   object.Ref
	err   error
	since time.Time
}

// describe returns a sentence for the rule's status, or "" while the failure may still be transient.
func (f failedRead) describe(now time.Time) string {
	if f.err == nil || now.Sub(f.since) < readFailureGrace {
		return ""
	}
	return fmt.Sprintf("the rollout waits until %s can be read: %v", f.ref, f.err)
}
