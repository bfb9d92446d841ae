package impact

import (
	"cmp"
	"maps"
	"slices"

	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// Edit compares a new revision of a rule with the one that is running. When a dry run stops early and cannot show
// that an object survives, the comparison decides whether the new revision is to blame.
type Edit struct {
	next *rules.Rule
	// previous is nil if no revision has run.
	previous *rules.Rule
	// oldActions and newActions hold the actions of the two revisions by name. An action that has moved into a group
	// or out of one has its new name in both, and moves holds that by its old name.
	oldActions, newActions map[string]*rules.Action
	moves                  map[string]string
}

// Compare returns the edit from one revision to the next. previous is nil for the first revision of a rule.
func Compare(next, previous *rules.Rule) *Edit {
	e := &Edit{next: next, newActions: next.Named}
	// A suspended revision is admitted without a dry run, so it is no baseline.
	if previous != nil && !previous.Suspend {
		e.previous, e.moves = previous, next.MovesFrom(previous)
		e.oldActions = map[string]*rules.Action{}
		for name, action := range previous.Named {
			e.oldActions[cmp.Or(e.moves[name], name)] = action
		}
	}
	return e
}

// Exempt reports whether the new revision can run without a dry run, because it is suspended or because the two
// texts alone show that it loses nothing.
func (e *Edit) Exempt() bool { return e.next.Suspend || e.harmless() }

func (e *Edit) harmless() bool {
	if e.changesSelection() || e.deletes() || e.changesAny(stopsPass) {
		return false
	}
	if e.next.Formerly != e.previous.Formerly || e.next.Pausable != e.previous.Pausable {
		return false
	}
	for name, old := range e.oldActions {
		if old.Child != nil && (e.changesChildSet(name) || old.Follows || mayReplace(e.newActions[name])) {
			return false
		}
	}
	return true
}

// changesSelection reports whether the new revision may match other objects.
func (e *Edit) changesSelection() bool {
	return e.previous == nil || e.previous.Selection != e.next.Selection
}

// changesTimers reports whether the rule's generic hooks may run at other times.
func (e *Edit) changesTimers() bool {
	return e.previous == nil || e.next.Every != e.previous.Every ||
		(e.next.Schedule == nil) != (e.previous.Schedule == nil)
}

// changesChildSet reports whether the action of a name may render a different set of children.
func (e *Edit) changesChildSet(name string) bool {
	return e.differs(name, func(a *rules.Action) string { return a.Shape })
}

// changesAction reports whether the action of a name was added, removed or changed in any way.
func (e *Edit) changesAction(name string) bool {
	return e.differs(name, func(a *rules.Action) string { return a.Digest })
}

// differs compares one hash of the old and the new action of a name. It is false if neither revision has the action.
func (e *Edit) differs(name string, hash func(*rules.Action) string) bool {
	before, after := e.oldActions[name], e.newActions[name]
	if before == nil || after == nil {
		return e.previous == nil || before != after
	}
	return hash(before) != hash(after)
}

// changesAny reports whether changesAction holds for an action, old or new, that a predicate selects.
func (e *Edit) changesAny(selects func(*rules.Action) bool) bool {
	actions := slices.AppendSeq(slices.Collect(maps.Values(e.oldActions)), maps.Values(e.newActions))
	return slices.ContainsFunc(actions, func(a *rules.Action) bool { return selects(a) && e.changesAction(a.Name) })
}

// deletes reports whether the new revision has an action that deletes or evicts.
func (e *Edit) deletes() bool {
	return slices.ContainsFunc(e.next.AllActions(), func(a *rules.Action) bool { return a.Delete != nil })
}

// threatens reports whether the edit may prune or replace children in a scope.
func (e *Edit) threatens(scope world.ChildScope) bool {
	if scope.Patched {
		return false
	}
	for name, old := range e.oldActions {
		replaces := mayReplace(e.newActions[name]) && e.changesAction(name)
		if pass.MayWrite(old, scope) && (e.changesSelection() || e.changesChildSet(name) || replaces) {
			return true
		}
	}
	return e.previous == nil
}

func sendsRequest(action *rules.Action) bool { return action.HTTP != nil }

func stopsPass(action *rules.Action) bool { return action.Wait != nil || action.Fail != nil }

// recreates reports whether an action, which may be nil, replaces a child when the API server refuses an update.
func recreates(action *rules.Action) bool {
	return action != nil && action.Child != nil && action.Child.Recreate
}

// mayReplace reports whether an action, which may be nil, can delete a child in order to create it again.
func mayReplace(action *rules.Action) bool {
	return recreates(action) || action != nil && action.Child != nil && action.Child.Key != nil
}
