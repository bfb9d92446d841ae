package plan

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
)

// candidates lists, sorted, the objects that need a dry run.
func (p *rulePlanner) candidates(ctx context.Context) ([]object.Ref, error) {
	refs := sets.KeySet(p.cache.Candidates(p.runner))
	for _, source := range p.rule.Watch {
		for _, o := range p.pending.byKind[source.Kind.GroupKind()] {
			if p.runner.Watches(o.Ref) {
				refs.Insert(p.runner.Key(o.Ref))
			}
		}
		if source.NamespaceSelector == nil {
			continue
		}
		// The new labels of a namespace may select objects that the cache takes to be of no concern.
		for _, namespace := range p.pending.byKind[namespaceKind] {
			inside, err := p.listNames(ctx, p.runner.Key(object.Ref{Kind: source.Kind, Namespace: namespace.Name}))
			if err != nil {
				return nil, err
			}
			refs.Insert(inside...)
		}
	}
	return slices.SortedFunc(maps.Keys(refs), object.Ref.Compare), nil
}

// listNames lists the watched objects that have the kind and the namespace of a reference.
func (p *rulePlanner) listNames(ctx context.Context, ref object.Ref) (refs []object.Ref, _ error) {
	resource, err := p.instance.Client.Resource(ctx, ref.Kind)
	if err != nil || !resource.Namespaced {
		return nil, err
	}
	list, err := p.instance.Client.DynamicFor(resource, ref.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, item := range list.Items {
		if ref.Name = item.GetName(); p.runner.Watches(ref) {
			refs = append(refs, ref)
		}
	}
	return refs, nil
}
