package tree

import (
	"context"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/labelselector"
	"windvane.dev/windvane/rules/openapi"
)

// managedBy returns the selections that hold what built-in controllers have made for a workload.
func (s *search) managedBy(ctx context.Context, workload *object.Object) (selections []Selection) {
	kinds := openapi.ManagedKinds()[workload.Kind.GroupKind()]
	// The selector of a Deployment has found the Pods of its ReplicaSets already.
	if kinds == nil || s.complete[workload.UID] == nil || s.hasDeployment(workload) {
		return nil
	}
	if workload.Kind.Kind == "CronJob" {
		// It has no selector, so all the Jobs of its namespace are listed. Their selectors then find the Pods.
		kinds = kinds[:1]
	}
	var text string
	if selector, err := labelselector.Parse(fields.Path{"spec", "selector"}.Get(workload.Value())); err == nil {
		text = selector.String()
	}
	for _, kind := range kinds {
		resource, err := s.Cluster.Resource(ctx, kind)
		if err != nil {
			s.noteGap(kind.GroupKind().String(), err)
			continue
		}
		selections = append(selections, Selection{Scope: Scope{resource, workload.Namespace}, LabelSelector: text})
	}
	return selections
}

// hasDeployment reports whether an object is a ReplicaSet of a Deployment in the tree.
func (s *search) hasDeployment(o *object.Object) bool {
	for _, owner := range o.Owners {
		if found := s.complete[owner.UID]; found != nil && found.Kind.Kind == "Deployment" {
			return o.Kind.Kind == "ReplicaSet"
		}
	}
	return false
}
