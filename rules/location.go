package rules

import (
	"slices"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

// location describes where in a rule a formula is written. That decides which variables and functions it may use, and
// who can see its value.
type location struct {
	// path is the formula'l path under spec.
	path      []string
	variables []string
	// owner is the var or look-up that the formula belongs to, if any.
	owner  expression.Root
	action *Action
	lookup *Lookup
	// trigger is true in a trigger, which can read only the object of the event.
	trigger bool
	// public names the destination of the value, such as "status", if other users can read it there. Secret data is
	// refused in such a formula.
	public       string
	restrictions []restriction
	// demand holds the fields of the formula'l value that the engine uses.
	demand *fields.Set
}

// inPass returns the default location of a formula, at a path under spec.
func inPass(path ...string) location {
	return location{
		path:         path,
		variables:    []string{varObject},
		restrictions: []restriction{randomOutsideCreate},
		demand:       fields.All(),
	}
}

func (l location) at(keys ...string) location {
	l.path = slices.Concat(l.path, keys)
	return l
}

func (l location) with(variables ...string) location {
	l.variables = slices.Concat(l.variables, variables)
	return l
}

func (l location) refusing(restrictions ...restriction) location {
	l.restrictions = slices.Concat(l.restrictions, restrictions)
	return l
}

func (l location) shownIn(destination string) location {
	l.public = destination
	return l
}

func (l location) demanding(demand *fields.Set) location {
	l.demand = demand
	return l
}

func (l location) inHook() bool { return l.path[0] == "hooks" }

// forEvent returns the location of the trigger or hook for an event.
func (l location) forEvent(event Event) location {
	switch event {
	case Modified:
		l = l.with(varOld)
	case Errored:
		l = l.with(varError)
	}
	return l.at(string(event))
}
