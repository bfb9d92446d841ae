package expression

import "time"

// Env supplies the inputs of an evaluation and receives its side effects. The engine implements it for each pass.
type Env interface {
	// Variable returns the value of a top-level variable such as object, or nil if it has none.
	Variable(name string) any
	// Member returns an entry of related, vars or actions. An error aborts the evaluation.
	Member(root, name string) (any, error)
	// Now returns the time at which the pass began, so that all of its expressions see the same time.
	Now() time.Time
	// WakeAt asks for the object to be enqueued again at a time when the result may change, like RequeueAfter in
	// controller-runtime.
	WakeAt(time.Time)
	// Sustained records whether a condition is true in this pass, and returns the time since which it has been true in
	// every pass. site identifies the call: it is stable across reloads, and differs for each element of a loop.
	Sustained(site string, holds bool) time.Time
	// HasStatus reports whether a kind has a status subresource.
	HasStatus(apiVersion, kind string) bool
	// MarkSecret reports a string that must be redacted from output, because it derives from a Secret or is random.
	MarkSecret(text string)
	// MarkSecretPart reports a number or a map key that derives from a Secret. It is often an ordinary word as well, so
	// it is redacted only where it may be an echo.
	MarkSecretPart(text string)
}

// Drafter is an Env that may be rendering a draft, which is not written anywhere. bcrypt() then returns a placeholder,
// because a hash takes as long as hundreds of passes.
type Drafter interface {
	// TakePlaceholder reports whether a placeholder will do, and if so notes that the draft has one.
	TakePlaceholder() bool
}

// Values holds variables by name. The values of related, vars and actions are maps from member names to values.
type Values map[string]any

// NewEnv returns an Env with fixed values, for use outside a running rule. It keeps no state, schedules nothing, and
// assumes that every kind has a status subresource.
func NewEnv(values Values, now time.Time) Env { return &plainEnv{values: values, now: now} }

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
func (e *plainEnv) MarkSecretPart(string)            {}
