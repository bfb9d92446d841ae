package plan

import (
	"context"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/impact"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/engine/world/live"
	"windvane.dev/windvane/rules"
)

// singleRun holds what a dry run of one rule on one object needs. Explain and Evaluate use it.
type singleRun struct {
	// parent is the object, in the version in which the rule watches its kind.
	parent   object.Ref
	entry    ledger.Entry
	cache    *live.RuleCache
	runner   *runner.Runner
	recorder *impact.Recorder
	reporter *reporter
}

// newSingleRun starts only the watches that one object needs, and waits for them. With wholeObjects, look-ups and
// children keep the fields that the rule does not read. The caller must close the run's cache.
func (in Instance) newSingleRun(
	ctx context.Context, pool *clusters.Pool, rule *rules.Rule, ref object.Ref, wholeObjects bool,
) *singleRun {
	deployed := in.deployed(rule)
	entry := deployed.entry
	signer := in.signer()
	s := &singleRun{
		entry:    entry,
		runner:   newRunner(rule, signer, entry, runner.Options{Explain: true}),
		reporter: deployed.reporter(rule, signer),
	}
	s.parent = s.runner.Key(ref)
	options := live.Options{AsCaller: true, Only: &s.parent, WholeObjects: wholeObjects}
	s.cache = live.NewRuleCache(pool, rule, entry, options)
	_ = s.cache.Sync(ctx) // The pass reports a failed watch if it needs that watch.
	reader := getReader{Reader: unknownSecrets{s.cache.ClientFor(s.parent)}}
	s.recorder = impact.NewRecorder(reader, reader.fetch, in.Now)
	s.recorder.Keyless = in.Keyless
	return s
}

// getReader reads objects with GET requests wherever their names are known. For one object that is cheaper than the
// engine's LIST and WATCH, and it needs fewer permissions.
type getReader struct{ world.Reader }

func (r getReader) Parent(ctx context.Context, ref object.Ref) (*object.Object, error) {
	return r.Get(ctx, ref, world.AsRule, "")
}

func (r getReader) fetch(ctx context.Context, request world.Apply, _ *object.Object) (*object.Object, error) {
	return r.Get(ctx, request.Ref, world.AsRule, "")
}

func (r getReader) Find(ctx context.Context, lookup *rules.Lookup, query object.Query) ([]*object.Object, error) {
	resource, err := r.Resource(ctx, query.Cluster, query.Kind)
	if err != nil {
		return nil, err
	}
	namespaces := query.Namespaces
	if !resource.Namespaced {
		namespaces = []string{""}
	}
	if gets := len(namespaces) * len(query.Names); gets == 0 || gets > maxGets || query.NamespaceSelector != nil {
		return r.Reader.Find(ctx, lookup, query)
	}
	var found []*object.Object
	for _, namespace := range namespaces {
		for _, name := range query.Names {
			if len(content.IsPathSegmentName(namespace))+len(content.IsPathSegmentName(name)) > 0 {
				continue // No object can have a name that is not a valid segment of a URL path.
			}
			ref := object.Ref{Cluster: query.Cluster, Kind: query.Kind, Namespace: namespace, Name: name}
			o, err := r.Get(ctx, ref, world.AsRule, "")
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
