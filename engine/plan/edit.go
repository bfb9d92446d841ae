package plan

import (
	"slices"

	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// edit compares a revision with the one that runs. It says which losses that a pass cannot show are the new one's doing.
type edit struct {
	next *rules.Rule
	// previous is nil if no revision has been at work.
	previous *rules.Rule
	was, is  map[string]*rules.Action
	// secretive holds the actions of either revision that may write the data of a Secret.
	secretive []*rules.Action
}

func compare(next, previous *rules.Rule) *edit {
	e := &edit{next: next, is: next.Named, secretive: next.AllActions()}
	if previous != nil {
		e.secretive = append(e.secretive, previous.AllActions()...)
	}
	e.secretive = slices.DeleteFunc(e.secretive, func(a *rules.Action) bool { return a.SecretPaths == nil })
	// A suspended revision was never tried, so it vouches for nothing.
	if previous != nil && !previous.Suspend {
		e.previous, e.was = previous, previous.Named
	}
	return e
}

func (e *edit) reselects() bool { return e.previous == nil || e.previous.Selection != e.next.Selection }

// differs compares one trait of the actions of a name. One that neither revision has is the same.
func (e *edit) differs(name string, trait func(*rules.Action) string) bool {
	was, is := e.was[name], e.is[name]
	return e.previous == nil || (was == nil) != (is == nil) || was != nil && trait(was) != trait(is)
}

func (e *edit) reshapes(name string) bool {
	return e.differs(name, func(a *rules.Action) string { return a.Shape })
}

func (e *edit) rewrites(name string) bool {
	return e.differs(name, func(a *rules.Action) string { return a.Digest })
}

// rewritesAny reports whether an action of some sort was added, changed or dropped.
func (e *edit) rewritesAny(ofSort func(*rules.Action) bool) bool {
	for _, actions := range [...]map[string]*rules.Action{e.was, e.is} {
		for name, action := range actions {
			if ofSort(action) && e.rewrites(name) {
				return true
			}
		}
	}
	return false
}

func (e *edit) deletes() bool {
	return slices.ContainsFunc(e.next.AllActions(), func(a *rules.Action) bool { return a.Delete != nil })
}

func sends(action *rules.Action) bool { return action.HTTP != nil }

func stops(action *rules.Action) bool { return action.Wait != nil || action.Fail != nil }

// renews reports whether an action may replace its children.
func renews(action *rules.Action) bool {
	return action != nil && action.Child != nil && (action.Child.Key != nil || action.Child.Recreate)
}

// harmless reports whether the two texts alone show that the edit loses nothing.
func (e *edit) harmless() bool {
	if e.reselects() || e.deletes() || e.rewritesAny(stops) ||
		e.next.Formerly != e.previous.Formerly || e.next.Pausable != e.previous.Pausable {
		return false
	}
	for name, was := range e.was {
		if was.Child != nil && (e.reshapes(name) || was.Follows || renews(e.is[name])) {
			return false
		}
	}
	return true
}

// threatens reports whether the edit may cost children in a place that cannot be seen.
func (e *edit) threatens(place world.ChildScope) bool {
	if place.Patched {
		return false
	}
	for name, was := range e.was {
		if pass.MayWrite(was, place) && (e.reselects() || e.reshapes(name) || renews(e.is[name]) && e.rewrites(name)) {
			return true
		}
	}
	return e.previous == nil
}
