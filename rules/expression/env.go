package expression

import "time"

// Env is what an expression sees of the world.
type Env interface {
	// Variable returns the value of a plain name, or nil.
	Variable(name string) any
	// Member returns an entry of related, vars or actions. Its error ends the evaluation.
	Member(root, name string) (any, error)
	// Now returns the time at which the pass began.
	Now() time.Time
	// WakeAt asks for a pass at a moment when a result may change.
	WakeAt(time.Time)
	// Sustained records whether a condition holds, and returns since when it has held in every pass.
	// The site is the same across reloads, and differs for each element of a loop.
	Sustained(site string, holds bool) time.Time
	// HasStatus reports whether a kind has a status subresource.
	HasStatus(apiVersion, kind string) bool
	// MarkSecret reports a text that is, or derives from, a Secret's value or random().
	MarkSecret(text string)
}

// Values holds variables by name. Those of related, vars and actions are maps.
type Values map[string]any

// NewEnv returns an Env that remembers nothing and schedules nothing. It knows no kinds, so it takes each to have a
// status subresource.
func NewEnv(values Values, now time.Time) Env { return &plainEnv{values, now} }

type plainEnv struct {
	values Values
	now    time.Time
}

func (e *plainEnv) Variable(name string) any { return e.values[name] }

func (e *plainEnv) Member(root, name string) (any, error) {
	members, _ := e.values[root].(map[string]any)
	return members[name], nil
}

func (e *plainEnv) Now() time.Time                   { return e.now }
func (e *plainEnv) WakeAt(time.Time)                 {}
func (e *plainEnv) Sustained(string, bool) time.Time { return e.now }
func (e *plainEnv) HasStatus(_, _ string) bool       { return true }
func (e *plainEnv) MarkSecret(string)                {}
