package ui

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/tree"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
)

// selected holds the objects that a rule watches and that may match it, sorted. The engine publishes only those that
// are not reconciled, so these are listed with the user's permissions.
type selected struct {
	objects []*object.Object
	// undecided is true if match could not be evaluated for some of them without a pass.
	undecided bool
}

// selectedBy returns the objects of a rule. With an error, it may still return some.
func (s *server) selectedBy(r *request, rule *rules.Rule) (*selected, error) {
	confinedTo := r.snapshot.Namespaces
	load := func(ctx context.Context) (found *selected, err error) {
		found = &selected{}
		match := runner.NewObjectMatch(rule)
		for _, query := range pass.SourceQueries(rule) {
			if query.Namespaces == nil {
				query.Namespaces = confinedTo
			}
			objects, listErr := s.find(ctx, query, match.Reads)
			err = cmp.Or(err, listErr)
			for _, o := range objects {
				matches, decided := match.Decide(o)
				if matches || !decided {
					found.objects = append(found.objects, o)
				}
				found.undecided = found.undecided || !decided
			}
		}
		slices.SortFunc(found.objects, func(a, b *object.Object) int { return a.Compare(b.Ref) })
		found.objects = slices.CompactFunc(found.objects, func(a, b *object.Object) bool { return a.UID == b.UID })
		return found, err
	}
	return s.selected.get(r.ctx, rule.ID().String()+" "+rule.Revision, s.watches.version(), load)
}

// find returns the objects that one entry of watch selects, with their metadata and the fields in reads.
func (s *server) find(ctx context.Context, query object.Query, reads *fields.Set) ([]*object.Object, error) {
	resource, err := s.watches.Watchable(ctx, query.Kind)
	if err != nil {
		return nil, err
	}
	for _, field := range query.Fields {
		reads = fields.Union(reads, fields.Of(field.Path))
	}
	selection := tree.Selection{Scope: tree.Scope{Resource: resource}}
	if query.Selector != nil {
		selection.LabelSelector = query.Selector.String()
	}
	if len(query.Names) == 1 {
		selection.Name = query.Names[0]
	}
	namespaces := query.Namespaces
	if !resource.Namespaced || namespaces == nil {
		query.Namespaces, namespaces = nil, []string{""}
	}
	var found []*object.Object
	for _, selection.Namespace = range namespaces {
		objects, listErr := s.watches.List(ctx, selection, object.Projection{Fields: reads})
		found, err = append(found, objects...), cmp.Or(err, listErr)
	}
	labelsOf, namespacesErr := s.namespaceLabels(ctx, query)
	found = slices.DeleteFunc(found, func(o *object.Object) bool { return !query.Matches(o, labelsOf) })
	return found, cmp.Or(err, namespacesErr)
}

// namespaceLabels returns the labels of all namespaces, if a query needs them.
func (s *server) namespaceLabels(ctx context.Context, query object.Query) (object.NamespaceLabels, error) {
	if query.NamespaceSelector == nil {
		return nil, nil
	}
	resource := object.Resource{Kind: corev1.SchemeGroupVersion.WithKind("Namespace"), Plural: "namespaces"}
	namespaces, err := s.watches.List(ctx, tree.Selection{Scope: tree.Scope{Resource: resource}}, object.Projection{})
	byName := map[string]labels.Labels{}
	for _, namespace := range namespaces {
		byName[namespace.Name] = &namespace.Labels
	}
	return func(name string) labels.Labels { return byName[name] }, err
}
