package plan

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/engine/world/live"
	"windvane.dev/windvane/rules"
)

// probe is the runner of a rule, and a world in which it can be tried on one object.
type probe struct {
	*live.RuleCache
	runner   *runner.Runner
	recorder *recorder
}

// probe waits for the watches that the object needs. The caller closes it.
func (in Instance) probe(ctx context.Context, clusters *live.Clusters, rule *rules.Rule, entry ledger.Entry, signer *marks.Signer, ref object.Ref) probe {
	runner := newRunner(rule, signer, entry, true)
	ref = runner.Key(ref)
	world := openNarrowly(clusters, rule, entry, ref)
	_ = world.Sync(ctx) // A pass meets the failures that concern it.
	reader := direct{world.ClientFor(ref)}
	return probe{world, runner, newRecorder(reader, reader.fetch, in.Now)}
}

// openNarrowly opens the world of a rule that watches only one object, and looks nothing up until it is asked.
func openNarrowly(clusters *live.Clusters, rule *rules.Rule, entry ledger.Entry, ref object.Ref) *live.RuleCache {
	narrow, source, home := *rule, &rules.Source{Kind: ref.Kind, Names: []string{ref.Name}}, ref.Namespace
	if ref.Namespace != "" {
		source.Namespaces = []string{ref.Namespace}
	} else if ref.Kind.GroupKind() == (schema.GroupKind{Kind: "Namespace"}) {
		home = ref.Name
	}
	narrow.Watch, narrow.Actions, narrow.Related, narrow.Finalizer, narrow.Hooks = []*rules.Source{source}, rule.AllActions(), nil, nil, nil

	places := slices.Clone(entry.ChildScopes)
	for i, place := range places {
		of := world.ChildScope{Kind: schema.FromAPIVersionAndKind(place.APIVersion, place.Kind)}
		yielding := slices.DeleteFunc(rule.AllActions(), func(action *rules.Action) bool { return !pass.MayWrite(action, of) })
		roams := len(yielding) == 0 || slices.ContainsFunc(yielding, func(action *rules.Action) bool { return action.Child.AnyNamespace })
		if !roams && !place.Patched && place.Cluster == "" && home != "" {
			places[i].Namespace = home
		}
	}
	return open(clusters, narrow, ledger.Entry{ChildScopes: places})
}

// direct reads by name what it can, where the engine would list and watch.
type direct struct{ world.Reader }

func (d direct) Parent(ctx context.Context, ref object.Ref) (*object.Object, error) {
	return d.Get(ctx, ref, world.AsRule, "")
}

func (d direct) fetch(ctx context.Context, request world.Apply, _ *object.Object) (*object.Object, error) {
	return d.Get(ctx, request.Ref, world.AsRule, "")
}

func (d direct) Find(ctx context.Context, lookup *rules.Lookup, query object.Query) (found []*object.Object, err error) {
	resource, err := d.Resource(ctx, query.Cluster, query.Kind)
	if err != nil {
		return nil, err
	}
	namespaces := query.Namespaces
	if !resource.Namespaced {
		namespaces = []string{""}
	}
	if gets := len(namespaces) * len(query.Names); gets == 0 || gets > manyGets || query.NamespaceSelector != nil {
		return d.Reader.Find(ctx, lookup, query)
	}
	for _, namespace := range namespaces {
		for _, name := range query.Names {
			if len(content.IsPathSegmentName(namespace))+len(content.IsPathSegmentName(name)) > 0 {
				continue // Nothing has such a name.
			}
			o, err := d.Get(ctx, object.Ref{Cluster: query.Cluster, Kind: query.Kind, Namespace: namespace, Name: name}, world.AsRule, "")
			if err != nil {
				return nil, &world.UnavailableError{Err: err}
			}
			if query.Matches(o, nil) {
				found = append(found, o)
			}
		}
	}
	return found, nil
}
