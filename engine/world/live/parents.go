package live

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world/route"
)

// parentWatches holds the watches of the kinds in a rule's `watch`. The set does not change after its start.
type parentWatches struct {
	byKind map[schema.GroupKind]*managedWatch
	// outsiders has the same keys as byKind.
	outsiders map[schema.GroupKind]*outsiders
	// namespaces watches the local cluster's Namespaces. It is nil unless the rule has a namespaceSelector.
	namespaces *managedWatch
}

// startParentWatches starts the watches of a plan's parents. fetchNamespace reads a Namespace past the cache.
func startParentWatches(
	plan watchPlan, group *watchGroup, children *childWatches, hadFinalizers bool,
	fetchNamespace func(name string) *object.Object,
) *parentWatches {
	p := &parentWatches{byKind: map[schema.GroupKind]*managedWatch{}, outsiders: map[schema.GroupKind]*outsiders{}}
	if plan.needsNamespaces() {
		p.namespaces = group.start(namespacesWatch("", true), watchHandler{onEvent: p.onNamespace})
	}
	// The event of a parent can arrive before that of its new Namespace, as they come on different watches.
	currentLabels := func(name string) labels.Labels {
		if cached := p.namespaces.namespaceLabels(name); cached != nil {
			return cached
		}
		return route.LabelsOf(fetchNamespace(name))
	}
	for kind, spec := range plan.parentWatches(hadFinalizers, p.namespaces.namespaceLabels) {
		outside := newOutsiders(group, children, plan.rule.Finalizer != nil)
		onEvent := func(router *route.Router, event cache.Event) {
			if event.Redefined() {
				// This is no modification, so it runs no hook. The object needs a pass as it does at the rule's start.
				event = cache.Event{New: event.New, Initial: true}
			}
			router.Parent(runner.Event{
				Old: event.Old, New: event.New, Initial: event.Initial, Position: event.Position, Namespaces: currentLabels,
				MayExist: event.New == nil && outside.selected.isFiltered(),
			})
		}
		outside.selected = group.newWatch(spec, watchHandler{
			onEvent: onEvent, replays: true, after: p.namespaces,
			requeuesAll: !spec.predicate.IsEmpty(), afterSync: outside.onSelectedSync,
		})
		p.byKind[kind], p.outsiders[kind] = outside.selected, outside
		outside.selected.start()
	}
	return p
}

func (p *parentWatches) onNamespace(router *route.Router, event cache.Event) {
	router.Namespace(event.Old, event.New, func(kind schema.GroupKind, namespace string) []*object.Object {
		return p.byKind[kind].indexed(namespace)
	})
}

// searches returns the watches without which a dry run would miss the finalizers on objects outside the selection.
func (p *parentWatches) searches() (watches []*managedWatch) {
	for _, outside := range p.outsiders {
		if watch, _ := outside.firstSearch(); watch != nil {
			watches = append(watches, watch)
		}
	}
	return watches
}

// awaitsSearch reports whether one of the searches has yet to be started.
func (p *parentWatches) awaitsSearch() bool {
	for _, outside := range p.outsiders {
		if _, due := outside.firstSearch(); due {
			return true
		}
	}
	return false
}

func (p *parentWatches) all() []*managedWatch {
	all := slices.Collect(maps.Values(p.byKind))
	if p.namespaces != nil {
		all = append(all, p.namespaces)
	}
	return all
}
