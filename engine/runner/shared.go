package runner

import (
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/pass/sharers"
	"windvane.dev/windvane/rules"
)

// sharersOf returns the parents that render a shared child, for an event of it. Either old or current may be nil.
func (r *Runner) sharersOf(old, current *object.Object) (parents []object.Ref) {
	if !marks.IsShared(old) && !marks.IsShared(current) {
		return nil
	}
	child := Event{Old: old, New: current}.object().Unversioned()
	if current == nil {
		r.store.sharers.NoteDeletion(child, old.UID)
	}
	for _, parent := range r.store.sharers.Sharers(child) {
		parents = append(parents, r.Key(parent))
	}
	return parents
}

// advanceSharing asks for the passes that this work item has made possible, by what it has said about shared children.
func (item *workItem) advanceSharing() {
	r := item.runner
	if !r.store.sharers.HasWork() {
		return
	}
	confined := true
	for _, each := range r.runners() {
		confined = confined && each.sharesWithinNamespaces
	}
	work, err := r.store.sharers.Advance(sharers.Rule{
		Busy:     item.guard.BurstIsRunning(),
		Confined: confined,
		Parents:  func() ([]object.Ref, error) { return item.world.Parents(item.ctx) },
	})
	if err != nil {
		item.WakeAt = pass.Earliest(item.WakeAt, item.now.Add(pass.PollInterval))
	}
	// A rule test must run the same way every time.
	slices.SortFunc(work.Alone, object.Ref.Compare)
	slices.SortFunc(work.Together, object.Ref.Compare)
	for _, ref := range work.Together {
		r.RequestPass(r.Key(ref))
		item.Enqueue = append(item.Enqueue, r.Key(ref))
	}
	for _, ref := range work.Alone {
		r.store.update(r.Key(ref), func(s *objectState) { s.pending.pass = true })
		item.Enqueue = append(item.Enqueue, r.Key(ref))
	}
}

// sharesWithinNamespaces reports whether a rule's shared children are all in their parents' namespace, or in none.
func sharesWithinNamespaces(rule *rules.Rule) bool {
	return !slices.ContainsFunc(rule.Actions, func(a *rules.Action) bool { return a.IsShared() && a.Child.AnyNamespace })
}
