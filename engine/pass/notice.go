package pass

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
)

// Event_ is an event of an object of a watched kind. Old is nil for an addition, and New for a deletion.
type Event_ struct {
	Old, New *object.Object
	// Initial says that the object was there when the rule started.
	Initial    bool
	Namespaces object.NamespaceLabels
}

// OnParent takes in an event of a watched kind, and reports whether the object is due for a turn.
func (r *Runner) OnParent(e Event_, now time.Time) (due bool) {
	if e.Old != nil && e.New != nil && e.Old.UID != e.New.UID {
		gone := r.OnParent(Event_{Old: e.Old, Namespaces: e.Namespaces}, now)
		return r.OnParent(Event_{New: e.New, Namespaces: e.Namespaces}, now) || gone
	}
	was, is := r.source(e.Old, e.Namespaces), r.source(e.New, e.Namespaces)
	switch {
	case e.New == nil:
		// Whatever selects it now: it may have left children that stay until it goes.
		r.book.tell(r.Key(e.Old.Ref), func(m *memory) { m.inbox.due = true })
		if was != nil {
			r.offerHook(was, rules.Deleted, e, now)
		}
		return true
	case is == nil && was == nil && !r.HasFinalizer(e.New) && !orphaning(e.New):
		return false
	case e.Initial && is != nil && r.staysOut(e.New, e.New):
		// Any child that it has from before makes it due through NoticeMarked.
		return false
	}

	var news inbox
	switch {
	case is == nil:
		news.due = true
	case was == nil:
		news.check = true
		news.due = !e.New.Deleting.IsZero() || admits(is.Triggers, rules.Added, nil, e.New, now) != refused
	default:
		if news = r.judgeChange(is, e, now); (news.check || news.causes != nil) && r.staysOut(e.Old, e.New) {
			news = inbox{}
		}
	}
	if e.Old != nil && is != nil {
		news.generic = requested(e.Old, e.New)
	}
	if due = news.due || news.check || news.generic || news.causes != nil || orphaning(e.New); due {
		r.book.tell(r.Key(e.New.Ref), func(m *memory) { m.inbox.merge(news, e.New) })
	}
	switch {
	case is == nil || e.Initial:
		return due
	case e.Old == nil:
		return r.offerHook(is, rules.Added, e, now) || due
	}
	due = r.offerHook(is, rules.Modified, e, now) || due
	if news.generic {
		r.offerHook(is, rules.Generic, Event_{New: e.New}, now)
	}
	return due
}

func (in *inbox) merge(news inbox, o *object.Object) {
	in.due, in.check, in.generic = in.due || news.due, in.check || news.check, in.generic || news.generic
	for _, c := range news.causes {
		in.add(c)
	}
	if orphaning(o) {
		in.due, in.rare().orphaning = true, o.UID
	}
}

func orphaning(o *object.Object) bool {
	return o != nil && !o.Deleting.IsZero() && slices.Contains(o.Finalizers, metav1.FinalizerOrphanDependents)
}

func requested(old, current *object.Object) bool {
	at := current.Annotations.Get(marks.RequestedAt)
	return at != "" && at != old.Annotations.Get(marks.RequestedAt)
}

// source gives the first entry of watch that selects an object, or nil.
func (r *Runner) source(o *object.Object, namespaces object.NamespaceLabels) *rules.Source {
	for i := range r.sources {
		if r.sources[i].Matches(o, namespaces) {
			return r.rule.Watch[i]
		}
	}
	return nil
}

// Selecting gives the entry of watch that selects the object of a trace, or nil.
func (r *Runner) Selecting(t *Explanation) *rules.Source {
	for i := range r.sources {
		if t.Source == &r.sources[i] {
			return r.rule.Watch[i]
		}
	}
	return nil
}

// judgeChange says what the modification of a selected object asks for.
func (r *Runner) judgeChange(source *rules.Source, e Event_, now time.Time) (news inbox) {
	starts := !e.Old.Deleting.Equal(e.New.Deleting) || r.recordsDiffer(e.Old, e.New)
	if source.Triggers[rules.Modified] == nil {
		starts = starts || object.Differs(e.Old, e.New, r.rule.Reads.Pass)
	} else if !starts && object.Differs(e.Old, e.New, r.rule.Reads.Object) {
		starts = admits(source.Triggers, rules.Modified, e.Old, e.New, now) != refused
		news.check = r.rule.Match != nil
	}
	if starts {
		news.causes = []cause{{version: versionOf(e.Old, e.New)}}
	}
	return news
}

// recordsDiffer reports a change in what the engine itself reads of an object.
func (r *Runner) recordsDiffer(old, current *object.Object) bool {
	if (r.finalizer != "" || r.HasFinalizer(current)) && !slices.Equal(old.Finalizers, current.Finalizers) {
		return true
	}
	if slices.Equal(old.Annotations, current.Annotations) {
		return false
	}
	differs := func(key string) bool { return old.Annotations.Get(key) != current.Annotations.Get(key) }
	return r.rule.Pausable && differs(marks.Paused) || differs(marks.ReceiptsAnnotation(r.signer.Instance(), r.rule.Name, current.Ref)) ||
		r.finalizer != "" && differs(marks.HoldAnnotation(r.finalizer, current.Ref))
}

// verdict is what a trigger says. One that fails starts a pass, which is always safe, but no hook.
type verdict struct {
	admitted bool
	err      error
}

var refused = verdict{}

func admits(triggers rules.Triggers, event rules.Event, old, current *object.Object, now time.Time) verdict {
	trigger := triggers[event]
	if trigger == nil {
		return verdict{admitted: true}
	}
	admitted, err := trigger.Bool(expression.NewEnv(expression.Values{"object": valueOf(current), "old": valueOf(old)}, now))
	if err != nil {
		return verdict{err: fmt.Errorf("triggers.%s: %w", event, err)}
	}
	return verdict{admitted: admitted}
}

// valueOf gives an object as expressions see it, or an untyped nil.
func valueOf(o *object.Object) any {
	if value := o.Value(); value != nil {
		return value
	}
	return nil
}

// OnChild takes in an event of a child or a patched target, and gives the parents that are due.
func (r *Runner) OnChild(old, current *object.Object) (parents []object.Ref) {
	if !marks.NamesAny(old, r.names) && !marks.NamesAny(current, r.names) || old != nil && current != nil && !r.markedDiffer(old, current) {
		return nil
	}
	if parents = r.Parents(old); old == nil || current != nil && !slices.Equal(old.Annotations, current.Annotations) {
		parents = append(parents, r.Parents(current)...)
	}
	var lostBy object.Ref
	if len(parents) > 0 && old != nil && (current == nil || current.Annotations.Get(marks.ChildAnnotation) != old.Annotations.Get(marks.ChildAnnotation)) {
		if mark, verified := r.signer.ReadChild(old); verified {
			lostBy = r.Key(mark.Parent.Ref())
		}
	}
	for _, parent := range parents {
		r.book.tell(parent, func(m *memory) {
			if m.inbox.add(cause{version: versionOf(old, current)}); parent == lostBy {
				put(&m.inbox.rare().unmarked, old.Unversioned(), old.UID)
			}
		})
	}
	return parents
}

// Parents lists the watched objects for which an object's marks say that the rule made or patched it.
func (r *Runner) Parents(o *object.Object) (parents []object.Ref) {
	if !marks.NamesAny(o, r.names) {
		return nil
	}
	for _, claim := range marks.Claims(o) {
		// A forged mark must not make the engine read an object of the forger's choice.
		if parent := r.Key(claim.Parent.Ref()); r.claims(claim) && (r.Watches(parent) || r.signer.Signed(o, claim)) {
			parents = append(parents, parent)
		}
	}
	return parents
}

func (r *Runner) markedDiffer(old, current *object.Object) bool {
	if old.UID != current.UID || !old.Deleting.Equal(current.Deleting) || !slices.Equal(old.Annotations, current.Annotations) ||
		!slices.Equal(old.Owners, current.Owners) || !slices.Equal(old.Managed, current.Managed) {
		return true
	}
	// The rule may read any field of a target: that reaches it through the look-up that found the target.
	return object.Differs(old, current, r.childReads)
}

// OnLookedUp takes in an event of an object of a look-up's kind, and gives the readers that are due.
// found lists those whose queries match its old state, and finding its new one. It overwrites both lists.
func (r *Runner) OnLookedUp(lookup *rules.Lookup, old, current *object.Object, found, finding []object.Ref, now time.Time) (due []object.Ref) {
	left, entered, stayed := found, finding, []object.Ref(nil)
	if len(found) > 0 && len(finding) > 0 && old.UID == current.UID {
		left, entered, stayed = partition(found, finding)
	}
	admit := func(readers []object.Ref, before, after *object.Object) {
		switch {
		case len(readers) == 0 || !stirs(lookup, before, after, now):
		case due == nil:
			due = readers
		default:
			due = append(due, readers...)
		}
	}
	admit(left, old, nil)
	admit(entered, nil, current)
	admit(stayed, old, current)
	for _, reader := range due {
		// The cause lets the runner tell a rule that feeds itself.
		r.book.tell(reader, func(m *memory) { m.inbox.add(cause{versionOf(old, current), true}) })
	}
	return due
}

// partition gives what only the first list holds, what only the second does, and what both do. It overwrites the two.
func partition(first, second []object.Ref) (onlyFirst, onlySecond, both []object.Ref) {
	unmet := make(map[object.Ref]bool, len(first))
	for _, ref := range first {
		unmet[ref] = true
	}
	onlySecond = slices.DeleteFunc(second, func(ref object.Ref) bool {
		shared := unmet[ref]
		if delete(unmet, ref); shared {
			both = append(both, ref)
		}
		return shared
	})
	return slices.DeleteFunc(first, func(ref object.Ref) bool { return !unmet[ref] }), onlySecond, both
}

// stirs reports whether an event of a looked-up object starts a pass of those who looked it up.
// For a reader whose look-up the object enters old is nil, and for one that it leaves current is.
func stirs(lookup *rules.Lookup, old, current *object.Object, now time.Time) bool {
	switch {
	case old == nil:
		return admits(lookup.Triggers, rules.Added, nil, current, now) != refused
	case current == nil:
		return admits(lookup.Triggers, rules.Deleted, nil, old, now) != refused
	case requested(old, current) && admits(lookup.Triggers, rules.Generic, nil, current, now) != refused:
		return true
	}
	return object.Differs(old, current, lookup.Reads) && admits(lookup.Triggers, rules.Modified, old, current, now) != refused
}

// Reselected lists the watched objects that a change of their namespace's labels takes into or out of a
// namespaceSelector. Nil labels are those of a missing namespace. within gives its objects of a watched kind.
func (r *Runner) Reselected(old, current labels.Labels, within func(schema.GroupKind) []*object.Object) (refs []object.Ref) {
	for _, query := range r.sources {
		if query.AdmitsNamespace(old) == query.AdmitsNamespace(current) {
			continue
		}
		// Their own labels decide nothing here: the event of a change to those may be still to come.
		for _, o := range within(query.Kind.GroupKind()) {
			if r.Watches(o.Ref) {
				refs = append(refs, r.Key(o.Ref))
			}
		}
	}
	return refs
}

// Concerns reports whether a watched object is one that the rule selects, or holds by its finalizer.
func (r *Runner) Concerns(o *object.Object, namespaces object.NamespaceLabels) bool {
	return r.HasFinalizer(o) || r.source(o, namespaces) != nil
}

// RequestPass makes the next turn of an object make a pass.
func (r *Runner) RequestPass(ref object.Ref) {
	r.book.tell(ref, func(m *memory) { m.inbox.due = true })
}

// OnWatchError takes in the failure of a watch, and reports whether the zero Ref is due.
func (r *Runner) OnWatchError(err error) (due bool) {
	if len(r.rule.Hooks[rules.Errored]) == 0 || r.rule.Suspend {
		return false
	}
	return r.queueHook(object.Ref{}, r.alarm(nil, Result{Message: err.Error()}, 1), version{})
}

// Tracked lists the objects that the runner expects something of.
func (r *Runner) Tracked() []object.Ref {
	r.book.mu.Lock()
	defer r.book.mu.Unlock()
	refs := make([]object.Ref, 0, len(r.book.memories))
	for ref := range r.book.memories {
		refs = append(refs, ref)
	}
	return refs
}
