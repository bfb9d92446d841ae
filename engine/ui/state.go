package ui

import "strings"

// look is how a state is drawn: the class that gives its colour, and the symbol in layout.html that gives its shape.
type look string

// These are the looks.
const (
	fine    look = "good check"
	waiting look = "busy clock"
	moving  look = "busy arrow"
	stalled look = "warn triangle"
	paused  look = "warn pause"
	denied  look = "warn lock"
	broken  look = "bad cross"
	absent  look = "idle dash"
	unknown look = "idle question"
)

// Tone returns the class of the colour.
func (l look) Tone() string { return strings.Fields(string(l))[0] }

// Icon returns the name of the shape.
func (l look) Icon() string { return strings.Fields(string(l))[1] }

// state is the state of a rule, an object or an action, with its look.
type state struct {
	look
	Name string
}

// stateOf takes a state as the commands spell it.
func stateOf(name string) state {
	s := state{look: unknown, Name: name}
	switch strings.ToLower(name) {
	case "running", "reconciled", "ready", "ok", "done", "yes":
		s.look = fine
	case "waiting", "notready", "finalizing", "terminating":
		s.look = waiting
	case "starting", "rollingout", "moving":
		s.look = moving
	case "stalled":
		s.look = stalled
	case "held", "withheld", "paused":
		s.look = paused
	case "forbidden":
		s.look = denied
	case "failed", "conflict", "invalid", "halted", "aborting", "aborted":
		s.look = broken
	case "suspended", "removed", "pending", "idle", "skipped", "unmatched", "not reached", "no":
		s.look = absent
	}
	return s
}
