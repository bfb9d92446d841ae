package memory

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/engine/marks"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
)

// notice tells a rule of a change, as its watches would.
func (w *world) notice(e event, initial bool) {
	changed := cmp.Or(e.next, e.old)
	w.noticeParent(e, changed.Ref, initial)
	w.noticeMarked(e, changed.Ref)
	for _, reader := range slices.SortedFunc(maps.Keys(w.reads), object.Ref.Compare) {
		for _, r := range w.reads[reader] {
			if r.query.Cluster == changed.Cluster {
				w.noticeRead(e, changed.Ref, reader, r)
			}
		}
	}
	if changed.Kind == namespaceKind && changed.Cluster == "" && e.old != nil && e.next != nil {
		w.noticeNamespace(e)
	}
}

func (w *world) due(ref object.Ref) { w.engine.enqueue(work{w, ref}) }

func (w *world) noticeParent(e event, ref object.Ref, initial bool) {
	if ref.Cluster != "" || !w.runner.Watches(ref) {
		return
	}
	ref = w.runner.Key(ref)
	sighting := pass.Sighting{
		Old: w.show(e.old, ref.Kind, w.parents), New: w.show(e.next, ref.Kind, w.parents),
		Initial: initial, Namespaces: w.engine.Server("").namespaceLabels,
	}
	if w.runner.Notice(sighting, w.engine.now) {
		w.due(ref)
	}
}

// noticeNamespace makes due the objects that a namespaceSelector of watch takes in or lets go.
func (w *world) noticeNamespace(e event) {
	for _, query := range w.sources {
		if query.AdmitsNamespace(e.old.Labels) == query.AdmitsNamespace(e.next.Labels) {
			continue
		}
		for _, r := range w.engine.Server("").list(query.Kind.GroupKind()) {
			if ref := w.runner.Key(r.Ref); r.Namespace == e.next.Name && w.runner.Watches(ref) {
				w.runner.Touch(ref)
				w.due(ref)
			}
		}
	}
}

func (w *world) noticeMarked(e event, ref object.Ref) {
	for _, place := range w.engine.places[w.rule.Name] {
		if place.Cluster != ref.Cluster || place.Kind.GroupKind() != ref.Kind.GroupKind() {
			continue
		}
		old, next := w.marked(place, e.old), w.marked(place, e.next)
		if old == nil && next == nil {
			continue
		}
		for _, parent := range slices.SortedFunc(slices.Values(w.runner.NoticeMarked(old, next)), object.Ref.Compare) {
			w.due(parent)
		}
	}
}

// marked gives an object as the watch of a place shows it. That selects by label.
func (w *world) marked(place pass.Place, r *record) *object.Object {
	if r == nil || place.Patched && !r.Labels.Has(marks.PatchedLabel(instance)) || !place.Patched && r.Labels.Get(marks.InstanceLabel) != instance {
		return nil
	}
	return w.show(r, place.Kind, pass.MarkedProjection(w.rule, place))
}

func (w *world) noticeRead(e event, ref, reader object.Ref, r read) {
	if ref.Kind == namespaceKind && r.query.NamespaceSelector != nil && r.query.Kind != namespaceKind &&
		r.query.AdmitsNamespace(labelsOf(e.old)) != r.query.AdmitsNamespace(labelsOf(e.next)) {
		w.runner.Touch(reader)
		w.due(reader)
	}
	if ref.Kind.GroupKind() != r.query.Kind.GroupKind() {
		return
	}
	old, next := w.found(r, e.old), w.found(r, e.next)
	if (old != nil || next != nil) && w.runner.Admits(r.lookup, old, next, w.engine.now) {
		w.runner.TouchBy(reader, e.old.object(), e.next.object())
		w.due(reader)
	}
}

// found gives an object as a look-up finds it, or nil if it does not.
func (w *world) found(r read, stored *record) *object.Object {
	if stored == nil {
		return nil
	}
	// Without a body, a query judges all but fields, which spares decoding most objects.
	namespaces := w.engine.Server(r.query.Cluster).namespaceLabels
	if !r.query.Matches(stored.WithoutBody(), namespaces) {
		return nil
	}
	if o := w.show(stored, r.query.Kind, pass.LookupProjection(r.lookup)); r.query.Matches(o, namespaces) {
		return o
	}
	return nil
}

func labelsOf(r *record) labels.Labels {
	if r == nil {
		return nil
	}
	return r.Labels
}

func (r *record) object() *object.Object {
	if r == nil {
		return nil
	}
	return r.Object
}
