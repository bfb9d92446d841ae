package pass

import (
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// The names of the inputs that are no look-up and no action.
const (
	clockInput    = "the time"
	metadataInput = "the object's labels or annotations"
	unknownInput  = "an input before the rule started"
	dataKeysInput = "the keys of the object's data"
)

// editEffectTime is how long after a complete pass an edit of the watched object can still explain a delete.
const editEffectTime = time.Hour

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

// baseline is what the last complete pass of an object read. If a later pass wants to
// delete a child, the difference from the baseline says why. It is the part of State that belongs to the causeFinder.
type baseline struct {
	// known is false until a pass has been complete since the engine started.
	known  bool
	inputs []input
	// carriedCause is a changed input whose effect outlasts a change back: a pass since the
	// baseline has made children from it, or may have copied it into the object, as into its status.
	carriedCause string
	// parent is the watched object in that pass, and beforeEdit its version before the last change of its spec.
	// To save memory, both are nil if nothing but a change of the object's spec or status can cause a delete.
	parent     *object.Object
	beforeEdit *earlierSpec
}

// earlierSpec is a version of the watched object, and the time at which an edit of its spec was found.
type earlierSpec struct {
	object   *object.Object
	editedAt time.Time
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

// finish updates the baseline at the end of a pass of a matching object. prunedAll is true if the pass made
// all the deletes that it wanted, and causesAnother if it changed something that its own expressions read.
func (f *causeFinder) finish(report Report, prunedAll, causesAnother bool) {
	base := &f.State.baseline
	// If the status could not be written, a later pass may yet copy a changed input there.
	done := prunedAll && !report.ChildrenHidden && !report.Reason.Interrupted() && !report.Retry.Transient
	stoppedAt := f.actions[report.Action].Action
	onlyWaited := report.Reason.IsWait() && !report.Wrote && stoppedAt != nil && stoppedAt.Wait != nil
	switch {
	case done && !causesAnother:
		f.replaceBaseline()
	case !base.known && !f.inventory.load().hadChildren:
		// A new object has no children that an earlier change could have made unwanted.
		f.replaceBaseline()
	case !base.known && base.parent == nil && onlyWaited && f.specOnly:
		// The first pass found nothing new to do, so an earlier process has seen the edit for which it waits.
		f.replaceBaseline()
	case base.known:
		f.carryCause(causesAnother)
		f.extendBaseline()
	case base.parent == nil:
		// The earlier inputs are unknown, but a later edit of the object can still be recognised.
		base.parent = f.parent
	}
}

// carryCause remembers a changed input that has had an effect in a pass which does not replace the baseline.
func (f *causeFinder) carryCause(causesAnother bool) {
	gainsChild := func(c Change) bool { return c.Effect == Created || c.Effect == Adopted }
	if !causesAnother && !slices.ContainsFunc(f.changes, gainsChild) {
		return
	}
	// The clock cannot change back, so a later pass that reads it finds that cause by itself.
	if cause := f.changedInput(); causesAnother || cause != clockInput {
		f.State.baseline.carriedCause = cause
	}
}

// extendBaseline keeps the baseline useful for an object whose passes are never complete. It adds the inputs that
// are read for the first time, and the present items of look-ups once no child of an earlier item is left.
func (f *causeFinder) extendBaseline() {
	base := &f.State.baseline
	for _, in := range f.eval.inputs {
		if i := slices.IndexFunc(base.inputs, in.isSame); i < 0 {
			base.inputs = append(base.inputs, in)
		} else if len(in.found) > 0 && !f.mayHavePrunesLeft() {
			base.inputs[i].found = in.found
		}
	}
}

func (f *causeFinder) mayHavePrunesLeft() bool {
	for _, c := range f.inventory.load().children {
		if f.inventory.isUnwanted(c) && !isTerminating(c.Object) && c.mark.Reclaim == marks.Delete {
			return true
		}
	}
	return len(f.inventory.unsynced) > 0
}

func (f *causeFinder) replaceBaseline() {
	last, inputs := f.State.baseline, f.eval.inputs
	next := baseline{known: true, inputs: inputs}
	if len(inputs) > 0 || !f.specOnly {
		next.parent, next.beforeEdit = f.parent, last.beforeEdit
		// An edit may take several passes to lead to a delete, as when a new version must first become ready.
		if last.parent != nil && object.Differs(last.parent, f.parent, fields.Of(fields.Path{"spec"})) {
			next.beforeEdit = &earlierSpec{object: last.parent, editedAt: f.Now}
		}
	}
	f.State.baseline = next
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
