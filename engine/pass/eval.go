package pass

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// evaluator holds the values that the expressions of one pass see. Each is computed when it is first read.
// Evaluating an expression may read from the world, but never writes and never sends a request.
type evaluator struct {
	*passContext
	// object, old and result are the variables of those names.
	object, old, result any
	lookups             lookups

	// readsAnyField is true for an expression that is not part of the rule.
	readsAnyField bool

	// vars holds the vars that do not depend on actions, which keep their value for the whole pass.
	vars map[string]any
	// actionVars holds the vars that read actions. It is nil except while an action runs, and is cleared
	// when the result of an action changes.
	actionVars map[string]any

	// draft is set while the manifest of a create is rendered only to see whether its child exists.
	draft *draft

	// results holds the value of actions.NAME, which readResults computes.
	results     map[string]actionValue
	readResults func(*rules.Action, *env) ([]any, error)
	// resultsRead holds the names of the actions whose result an expression has read.
	resultsRead map[string]bool

	// groups holds the groups as the actions of the pass go through them.
	groups groupState
	// exposed holds the objects that expressions have seen, so that the target of a patch or a delete can be
	// traced back to one. It stays empty for a rule with no such action.
	exposed map[types.UID][]exposedObject
	// inputs holds what expressions have read besides the watched object, for the delete guard.
	inputs []input
	// allowedClusters holds the computed names of remote clusters that may serve the object's namespace.
	allowedClusters []string
	// sustained replaces State.sustained after the pass, so that a condition which is no longer true is forgotten.
	sustained map[string]time.Time
}

type actionValue struct {
	value any
	err   error
	// byItem holds the value for the items of the action's loop that have read it, by their ids.
	byItem map[string]any
}

type exposedObject struct {
	object *object.Object
	value  map[string]any
}

// setParent makes an object the watched object of the pass, and drops the values that were computed from the last.
func (ev *evaluator) setParent(o *object.Object) {
	ev.parent, ev.current = o, o
	ev.vars, ev.groups.chosen = nil, nil
	ev.lookups.found = nil
	ev.object = ev.expose(o)
	ev.secrets.SetPublic(ev.rule, ev.object)
}

// expose decodes a version of the watched object for expressions. It returns nil for nil.
func (ev *evaluator) expose(o *object.Object) any {
	value := o.Value()
	if value == nil {
		return nil
	}
	ev.rule.SetDefaults(value)
	ev.memory.Keep(jsonvalue.DecodedSize(o.Body))
	ev.noteExposed(o, value, ev.rule.Reads.Object)
	return value
}

// exposeChild is expose for a child. A pass may have any number of those, so it fails if there is no memory.
func (ev *evaluator) exposeChild(o *object.Object) (any, error) {
	defer ev.memory.KeepSince(ev.memory.Mark())
	value, _, err := ev.memory.Decode(o)
	if value == nil {
		return nil, err
	}
	ev.noteExposed(o, value, fields.All())
	return value, nil
}

// noteExposed records that expressions see an object as this value, of which they can read some fields.
func (ev *evaluator) noteExposed(o *object.Object, value map[string]any, reads *fields.Set) {
	if ev.readsAnyField {
		reads = fields.All()
	}
	if redact.IsSecret(o.Kind) {
		// A shared watch may hold further keys for other rules, which must not change this rule's messages.
		readable, _ := reads.Project(value).(map[string]any)
		ev.secrets.AddData(readable)
	}
	if ev.hasTargets {
		lazymap.Put(&ev.exposed, o.UID, append(ev.exposed[o.UID], exposedObject{object: o, value: value}))
	}
}

// objectOf returns the object that expose turned into this value, or nil if an expression built or changed the value.
func (ev *evaluator) objectOf(value any) *object.Object {
	for _, exposed := range slices.Backward(ev.exposed[uidOf(value)]) {
		if jsonvalue.Equal(exposed.value, value) {
			return exposed.object
		}
	}
	return nil
}

func uidOf(value any) types.UID { return types.UID(object.TextAt(value, "metadata", "uid")) }

// substituteObject makes expressions see another value as object, until restore is called.
func (ev *evaluator) substituteObject(value any) (restore func()) {
	original, vars, actionVars := ev.object, ev.vars, ev.actionVars
	ev.object, ev.vars, ev.actionVars = value, nil, nil
	freeMemory := ev.memory.Checkpoint()
	return func() {
		ev.object, ev.vars, ev.actionVars = original, vars, actionVars
		freeMemory()
	}
}

// variable returns vars.NAME for an expression that is evaluated in an env.
func (ev *evaluator) variable(name string, reader *env) (any, error) {
	v, item, key := ev.rule.Vars[name], reader.itemOfVar(name), name
	if item != nil {
		key += "\x00" + item.id
	}
	cache := &ev.vars
	if v.Fresh {
		cache = &ev.actionVars
	}
	if value, known := (*cache)[key]; known {
		return value, nil
	}
	if value, known := ev.draft.variable(key); known {
		return value, nil
	}
	mark, placeholders := ev.memory.Mark(), ev.draft.placeholderCount()
	value, err := v.Template.RenderInput(ev.envOf(item))
	if err != nil {
		return nil, prefix(rules.SpellVar(name), err)
	}
	if ev.draft.placeholderCount() > placeholders {
		lazymap.Put(&ev.draft.vars, key, value)
		return value, nil
	}
	if !v.Fresh {
		ev.memory.KeepSince(mark)
	}
	if !v.Fresh || ev.actionVars != nil {
		lazymap.Put(cache, key, value)
	}
	return value, nil
}

// actionResult returns actions.NAME.
func (ev *evaluator) actionResult(action *rules.Action) (any, error) {
	lazymap.Put(&ev.resultsRead, action.Name, true)
	if _, known := ev.results[action.Name]; !known {
		values, err := ev.readResults(action, ev.env())
		ev.setResult(action, values, err)
		ev.noteResultInput(action, values)
	}
	result := ev.results[action.Name]
	return result.value, result.err
}

// setResult sets actions.NAME.
func (ev *evaluator) setResult(action *rules.Action, values []any, err error) {
	result := actionValue{value: resultOf(values, action.Repeats()), err: prefix("actions."+action.Name, err)}
	lazymap.Put(&ev.results, action.Name, result)
}

// resultOf returns the list of values under forEach, and otherwise the last value or nil.
func resultOf(values []any, isList bool) any {
	switch {
	case isList:
		return append([]any{}, values...)
	case len(values) > 0:
		return values[len(values)-1]
	}
	return nil
}

// resultChanged drops the cached result of an action. If an expression has read the old one, another pass must follow.
func (ev *evaluator) resultChanged(action string) {
	delete(ev.results, action)
	clear(ev.actionVars)
	ev.again = ev.again || ev.resultsRead[action]
}

// hasReadResultFrom reports whether an expression has read the result of an action at or after a position in the rule.
func (ev *evaluator) hasReadResultFrom(position int) bool {
	for name := range ev.resultsRead {
		if ev.actions[name].position >= position {
			return true
		}
	}
	return false
}

// holds evaluates a condition. One that the rule leaves out is true.
func holds(condition *expression.Expression, e *env) (bool, error) {
	if condition == nil {
		return true, nil
	}
	return condition.Bool(e)
}

// setOutcome makes expressions see how the actions have ended, as result. A missing look-up is nil from then on.
func (ev *evaluator) setOutcome(outcome error) {
	result := ev.describe(outcome)
	// The outcome is that of one item of a group, and the wait of another may be overdue.
	if reason, _ := classify(outcome); ev.waits.dueFirst(reason).isOverdue(ev.Now) {
		result["reason"] = string(Stalled)
	}
	ev.result = result
	ev.lookups.allowMissing = true
}
