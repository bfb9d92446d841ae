// Package wakeup wakes a goroutine that looks at some state, however often that changes meanwhile.
package wakeup

// Signal remembers that it has rung since it was last received from.
type Signal chan struct{}

// New gives a bell that has not rung.
func New() Signal { return make(Signal, 1) }

// Notify never blocks.
func (b Signal) Notify() {
	select {
	case b <- struct{}{}:
	default:
	}
}
