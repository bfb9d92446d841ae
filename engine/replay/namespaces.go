package replay

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/cache/wire"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world/route"
	"windvane.dev/windvane/rules"
)

// namespaceLabels returns a function that knows the labels of an object's namespace, if the rule selects by those. They
// are the present labels or, for a namespace that is gone, those that it had at the object's resourceVersion.
func (s *fetcher) namespaceLabels(ctx context.Context, o *object.Object) (object.NamespaceLabels, error) {
	selects := func(rule *rules.Rule) bool {
		return slices.ContainsFunc(rule.Watch, func(source *rules.Source) bool { return source.NamespaceSelector != nil })
	}
	found, known := s.namespaces[o.Namespace]
	if !known && o.Namespace != "" && slices.ContainsFunc(s.Runner.Revisions(), selects) {
		kind := corev1.SchemeGroupVersion.WithKind("Namespace")
		namespaces := server{
			client: s.server.client,
			watch:  object.Progress{Resource: object.Resource{Kind: kind, Plural: "namespaces"}},
			codec:  wire.Codec{Kind: kind},
		}
		name := types.NamespacedName{Name: o.Namespace}
		namespace, err := namespaces.getAt(ctx, name, "")
		if err == nil && namespace == nil {
			namespace, err = namespaces.getAt(ctx, name, o.ResourceVersion)
		}
		if err != nil && !isGone(err) {
			return nil, err
		}
		if namespace == nil {
			s.replay.ReportLoss(o.Ref, "the events in its namespace cannot be replayed, as that is gone with its labels")
		}
		found = route.LabelsOf(namespace)
		s.namespaces[o.Namespace] = found
	}
	return func(string) labels.Labels { return found }, nil
}
