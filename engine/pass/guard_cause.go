package pass

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
)

// These name the inputs that are neither a look-up nor an action.
const (
	clockInput    = "the time"
	metadataInput = "the object's labels or annotations"
	unknownInput  = "an input before the rule started"
	dataKeysInput = "the keys of the object's data"
)

// editEffectTime is how long after a complete pass an edit of the watched object can still explain a delete.
const editEffectTime = time.Hour

// causeFinder tells the deletes that someone asked for directly from those that a changed input causes.
//
// If no input differs from the baseline, the cause can only be the watched object's own spec or status, or the
// progress of its children. If one does, the finder renders the action again with the user's own change undone.
// A child that is then rendered goes because of that change, and not because of the input.
type causeFinder struct {
	*passContext
	eval      *evaluator
	inventory *inventory
	renderer  *childRenderer
}

// changedInput describes an input that differs from the baseline. It returns "" if none does, or if deletes do not
// count for another reason.
func (f *causeFinder) changedInput() string {
	base := &f.State.baseline
	switch {
	case f.DeletesApproved:
		return ""
	case !base.known:
		return unknownInput
	case base.carriedCause != "":
		return base.carriedCause
	case f.lostDataKey():
		return dataKeysInput
	case base.parent != nil && object.Differs(base.parent, f.parent, f.metadataReads):
		return metadataInput
	}
	cause := ""
	for _, in := range f.eval.inputs {
		i := slices.IndexFunc(base.inputs, in.isSame)
		switch {
		case in.lookup == "" && in.action == "":
			cause = clockInput // Any other input is a better explanation.
		case i < 0 || base.inputs[i].hash == in.hash:
		case in.action != "":
			return "the result of action " + in.action
		case in.hash == 0 && f.namespaceIsTerminating():
			return "" // The looked-up objects have gone with the namespace, as the watched object will.
		default:
			return f.describeLookup(f.rule.Related[in.lookup])
		}
	}
	return cause
}

func (f *causeFinder) describeLookup(lookup *rules.Lookup) string {
	if query, err := f.eval.lookups.query(lookup); err == nil {
		return fmt.Sprintf("related.%s (%s)", lookup.Name, query)
	}
	return "related." + lookup.Name
}

func (f *causeFinder) namespaceIsTerminating() bool {
	if f.Ref.Namespace == "" {
		return false
	}
	namespace, _ := f.World.Namespace(f.ctx, f.Ref.Namespace) // If it cannot be read, the deletes count.
	return namespace != nil && isTerminating(namespace)
}

// lostDataKey reports whether a watched ConfigMap or Secret has lost a key that the rule reads by name.
// No schema checks such keys, so this is more likely a typo than a request to delete.
func (f *causeFinder) lostDataKey() bool {
	before := f.State.baseline.parent
	if before == nil || f.namedDataKeys == nil {
		return false
	}
	was := before.Value()
	return slices.ContainsFunc(f.namedDataKeys, func(key string) bool {
		path := fields.Path{"data", key}
		return path.Get(was) != nil && path.Get(f.eval.object) == nil
	})
}

// whyUnmatched is changedInput for an object that has stopped matching.
func (f *causeFinder) whyUnmatched() string {
	cause := f.changedInput()
	selected := slices.ContainsFunc(f.sources, func(query object.Query) bool {
		query.Fields = nil // Those select by the object's own spec or status.
		return query.Matches(f.parent, namespaceLabels(f.ctx, f.World, new(error)))
	})
	switch {
	case !selected && !f.DeletesApproved:
		return "the labels that watch selects by"
	case cause == "":
		return ""
	}
	f.withEditsUndone(func() {
		if matches, _ := holds(f.rule.Match, f.eval.env()); matches {
			cause = ""
		}
	})
	return cause
}

// unrequested returns those of some unrendered children that nobody asked to delete. It overwrites the list.
func (f *causeFinder) unrequested(children []*child) []*child {
	for _, action := range f.rule.Actions {
		isOfAction := func(c *child) bool { return c.mark.Action == action.Name }
		if !slices.ContainsFunc(children, isOfAction) {
			continue
		}
		f.withEditsUndone(func() { children = f.withoutRendered(children, action) })
		if !action.Repeats() {
			continue
		}
		f.withDeletedItems(func(deleted int) {
			// An item has one child. If more come back, the deleted object was a list of items, which is an input.
			if rest := f.withoutRendered(slices.Clone(children), action); len(children)-len(rest) <= deleted {
				children = rest
			}
		})
	}
	return children
}

// requestedReplacement reports whether a child would stay as it is if the watched object had not been edited.
func (f *causeFinder) requestedReplacement(d *desiredChild, c *child) (requested bool) {
	f.withEditsUndone(func() {
		before, err := f.renderer.render(d.action, d.env)
		if err == nil && before.mark.Key == c.mark.Key && before.mark.Manifest == c.mark.Manifest {
			requested = true
		}
	})
	return requested
}

// withoutRendered removes from a list the children that an action renders.
func (f *causeFinder) withoutRendered(children []*child, action *rules.Action) []*child {
	rendered := sets.New[object.Ref]()
	run, _ := f.eval.expand(action) // What does not render excuses no delete.
	for _, item := range run.items {
		if d, err := f.renderer.render(action, item); err == nil {
			rendered.Insert(d.ref.Unversioned())
		}
	}
	return slices.DeleteFunc(children, func(c *child) bool { return rendered.Has(c.Unversioned()) })
}

// withEditsUndone calls try once for each earlier version of the watched object. Expressions see that version's spec
// and status, with the present metadata and the present inputs.
func (f *causeFinder) withEditsUndone(try func()) {
	if f.lostDataKey() {
		return
	}
	if before := f.State.baseline.parent; before != nil {
		f.suppose(f.withPresentMetadata(before), nil, try)
	}
	// A complete pass has followed this edit, so whatever it changed about the look-ups has had its effect already.
	if before := f.State.baseline.beforeEdit; before != nil && f.Now.Sub(before.editedAt) < editEffectTime {
		f.suppose(f.withPresentMetadata(before.object), maps.Clone(f.eval.lookups.found), try)
	}
}

func (f *causeFinder) withPresentMetadata(before *object.Object) map[string]any {
	value, present := before.Value(), merge.CopyMap(f.eval.object)
	f.rule.SetDefaults(value)
	value["metadata"] = present["metadata"]
	if f.rule.Status != nil || len(f.rule.Conditions) > 0 {
		value["status"] = present["status"] // The rule may have copied the changed input there.
	}
	return value
}

// withDeletedItems calls try with the objects that have been deleted since the baseline back in their look-ups,
// and with their number. It does not call it if there are none.
func (f *causeFinder) withDeletedItems(try func(deleted int)) {
	found := maps.Clone(f.eval.lookups.found)
	deleted := 0
	for _, before := range f.State.baseline.inputs {
		i := slices.IndexFunc(f.eval.inputs, before.isSame)
		if i < 0 || len(before.found) == 0 {
			continue
		}
		for _, o := range f.deletedOf(f.rule.Related[before.lookup], before.found, f.eval.inputs[i].found) {
			found[before.lookup] = append(slices.Clip(found[before.lookup]), o.Value())
			deleted++
		}
	}
	if deleted > 0 {
		f.suppose(f.eval.object, found, func() { try(deleted) })
	}
}

// deletedOf returns the objects that a look-up no longer finds because someone deleted them, as opposed to
// changing them. Objects that go because their CRD is being deleted are left out.
func (f *causeFinder) deletedOf(lookup *rules.Lookup, before, now []*object.Object) (deleted []*object.Object) {
	stillFound := sets.New[types.UID]()
	for _, o := range now {
		if !isTerminating(o) {
			stillFound.Insert(o.UID)
		}
	}
	for _, o := range before {
		if !stillFound.Has(o.UID) && f.wasDeleted(lookup, o) {
			deleted = append(deleted, o)
		}
	}
	if len(deleted) == 0 || !f.World.KindStays(f.ctx, deleted[0].Cluster, lookup.Kind) {
		return nil
	}
	return deleted
}

// wasDeleted reports whether an object that a look-up has found is known to be gone or terminating.
func (f *causeFinder) wasDeleted(lookup *rules.Lookup, o *object.Object) bool {
	query := object.Query{Cluster: o.Cluster, Kind: lookup.Kind, Names: []string{o.Name}, UID: o.UID}
	if o.Namespace != "" {
		query.Namespaces = []string{o.Namespace}
	}
	cached, err := f.World.Find(f.ctx, lookup, query)
	switch {
	case err != nil:
		return false
	case len(cached) > 0:
		return isTerminating(cached[0])
	case lookup.Selector == nil && lookup.Fields == nil && lookup.Where == nil:
		return true
	}
	// The API server may apply those filters, and the cache then also lacks an object that has only changed.
	current, err := f.World.Get(f.ctx, o.Ref, world.AsRule, "")
	return err == nil && (current == nil || current.UID != o.UID || isTerminating(current))
}

// suppose calls try while expressions see another object and other results of look-ups.
// Look-ups that are not in found are made again. Nothing that try reads counts as an input.
func (f *causeFinder) suppose(value any, found map[string][]any, try func()) {
	inputs, actual := f.eval.inputs, f.eval.lookups.found
	f.eval.inputs, f.eval.lookups.found = nil, found
	defer func() { f.eval.inputs, f.eval.lookups.found = inputs, actual }()
	defer f.eval.substituteObject(value)()
	try()
}
