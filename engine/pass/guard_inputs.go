package pass

import (
	"hash/maphash"
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// input is something that expressions have read, other than the watched object.
type input struct {
	// Exactly one of lookup and action is set, except for the clock, which has neither.
	lookup, action string
	// hash changes with the content.
	hash uint64
	// found holds the objects of a look-up that returns a list, if the rule has a forEach that may use them.
	found []*object.Object
}

func (in input) isSame(other input) bool {
	return in.lookup == other.lookup && in.action == other.action
}

// noteInput records an input for the next baseline.
func (ev *evaluator) noteInput(in input) {
	if ev.Guard != nil && ev.mayDelete {
		ev.inputs = append(slices.DeleteFunc(ev.inputs, in.isSame), in)
	}
}

// noteLookupInput records the objects that a look-up has found.
func (ev *evaluator) noteLookupInput(lookup *rules.Lookup, found []*object.Object) {
	if ev.Guard == nil || !ev.mayDelete {
		return
	}
	in := input{lookup: lookup.Name}
	for _, o := range found {
		in.hash += maphash.String(hashSeed, string(o.UID)) ^ maphash.Bytes(hashSeed, o.Body)
	}
	if !lookup.Single && ev.hasForEachChild {
		in.found = found
	}
	ev.noteInput(in)
}

// noteResultInput records the result of an action, if others decide it: what a request has saved, or the content
// of a child of create, which anyone may edit. A child's status is the progress of the rule's own work, and no input.
func (ev *evaluator) noteResultInput(action *rules.Action, values []any) {
	if ev.Guard == nil || !ev.mayDelete || action.HTTP == nil && (action.Child == nil || !action.Child.IsCreate) {
		return
	}
	in := input{action: action.Name}
	for _, value := range values {
		if action.Child != nil {
			value = []any{fields.Path{"spec"}.Get(value), fields.Path{"data"}.Get(value)}
		}
		in.hash += maphash.String(hashSeed, jsonvalue.Hash(value))
	}
	ev.noteInput(in)
}

// deleteInputs is what a Reconciler knows about the ways in which its rule may come to delete something.
type deleteInputs struct {
	// mayDelete is true if the rule has children or a finalizer.
	mayDelete bool
	// hasForEachChild is true if an action has a child for each of some items.
	hasForEachChild bool
	// metadataReads is the labels and annotations of the watched object that a pass reads, or nil.
	metadataReads *fields.Set
	// namedDataKeys is the keys of the watched object's data that a pass reads by name, or nil.
	namedDataKeys []string
	// specOnly is true if the rule has none of those, and no look-up, request or child of create.
	specOnly bool
}

func deleteInputsOf(rule *rules.Rule) deleteInputs {
	d := deleteInputs{mayDelete: rule.Finalizer != nil}
	for _, action := range rule.Actions {
		d.mayDelete = d.mayDelete || action.Child != nil
		d.hasForEachChild = d.hasForEachChild || action.Child != nil && action.Repeats()
	}
	for _, section := range [...]string{"labels", "annotations"} {
		if reads := rule.Reads.Expressions.Child("metadata").Child(section); reads != nil {
			d.metadataReads = fields.Union(d.metadataReads, fields.Under(fields.Path{"metadata", section}, reads))
		}
	}
	if keys := rule.Reads.Expressions.Child("data").Keys(); len(keys) > 0 {
		d.namedDataKeys = keys
	}
	hasResultInput := slices.ContainsFunc(rule.Actions, func(action *rules.Action) bool {
		return action.HTTP != nil || action.Child != nil && action.Child.IsCreate
	})
	d.specOnly = len(rule.Related) == 0 && !hasResultInput && d.metadataReads == nil && d.namedDataKeys == nil
	return d
}
