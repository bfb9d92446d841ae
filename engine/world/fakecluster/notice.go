package fakecluster

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world"
)

// notice shows a rule a change, as each of its watches would. What that makes due is for its runner to say.
func (w *ruleWorld) notice(e event, initial bool) {
	changed := cmp.Or(e.next, e.old).Ref
	w.noticeParent(e, changed, initial)
	w.noticeMarked(e, changed)
	w.noticeLookedUp(e, changed)
	if changed.Kind == namespaceKind {
		w.noticeNamespace(labelsOf(e.old), labelsOf(e.next), changed)
	}
}

// due asks for turns, in a fixed order.
func (w *ruleWorld) due(refs ...object.Ref) {
	slices.SortFunc(refs, object.Ref.Compare)
	for _, ref := range refs {
		w.engine.enqueue(work{w, ref})
	}
}

func (w *ruleWorld) noticeParent(e event, ref object.Ref, initial bool) {
	if ref.Cluster != "" || !w.runner.Watches(ref) {
		return
	}
	ref = w.runner.Key(ref)
	sighting := runner.Event{
		Old: w.show(e.old, ref.Kind, w.parents), New: w.show(e.next, ref.Kind, w.parents),
		Initial: initial, Namespaces: w.engine.Server("").namespaceLabels,
	}
	if w.runner.OnParent(sighting, w.engine.now) {
		w.due(ref)
	}
}

func (w *ruleWorld) noticeMarked(e event, ref object.Ref) {
	for _, place := range w.engine.places[w.rule.Name] {
		if place.Cluster == ref.Cluster && place.Kind.GroupKind() == ref.Kind.GroupKind() {
			w.due(w.runner.OnChild(w.marked(place, e.old), w.marked(place, e.next))...)
		}
	}
}

// marked gives an object as the watch of a place shows it. That selects children by label.
func (w *ruleWorld) marked(place world.ChildScope, r *record) *object.Object {
	if r == nil || !place.Patched && r.Labels.Get(marks.InstanceLabel) != instance {
		return nil
	}
	return place.View(w.show(r, place.Kind, pass.MarkedProjection(w.rule, place)))
}

func (w *ruleWorld) noticeLookedUp(e event, ref object.Ref) {
	var due []object.Ref
	for key, readers := range w.readers {
		if key.cluster != ref.Cluster || key.lookup.Kind.GroupKind() != ref.Kind.GroupKind() {
			continue
		}
		projection, namespaces := pass.LookupProjection(key.lookup), w.engine.Server(ref.Cluster).namespaceLabels
		old, next := w.show(e.old, key.lookup.Kind, projection), w.show(e.next, key.lookup.Kind, projection)
		found, finding := readers.Affected(old, nil, namespaces), readers.Affected(nil, next, namespaces)
		due = append(due, w.runner.OnLookedUp(key.lookup, old, next, found, finding, w.engine.now)...)
	}
	w.due(due...)
}

func (w *ruleWorld) noticeNamespace(old, next labels.Labels, namespace object.Ref) {
	var due []object.Ref
	if namespace.Cluster == "" {
		due = w.runner.Reselected(old, next, func(kind schema.GroupKind) (within []*object.Object) {
			for r := range w.engine.Server("").index.candidates(object.Query{Kind: kind.WithVersion(""), Namespaces: []string{namespace.Name}}) {
				within = append(within, r.Object)
			}
			return within
		})
	}
	for key, readers := range w.readers {
		if key.cluster == namespace.Cluster {
			due = append(due, readers.NamespaceChanged(old, next)...)
		}
	}
	for _, ref := range due {
		w.runner.RequestPass(ref)
	}
	w.due(due...)
}

func labelsOf(r *record) labels.Labels {
	if r == nil {
		return nil
	}
	return r.Labels
}
