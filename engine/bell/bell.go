// Package bell wakes a goroutine that looks at some state, however often that changes meanwhile.
package bell

// Bell remembers that it has rung since it was last received from.
type Bell chan struct{}

// New gives a bell that has not rung.
func New() Bell { return make(Bell, 1) }

// Ring never blocks.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}
