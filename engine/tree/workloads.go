package tree

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/labelselector"
)

// managedKinds returns the kinds that built-in controllers make for an object, directly or through each other.
func managedKinds(o *object.Object) []schema.GroupVersionKind {
	pods := corev1.SchemeGroupVersion.WithKind("Pod")
	switch o.Kind.GroupKind().String() {
	case "Deployment.apps":
		return []schema.GroupVersionKind{appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), pods}
	case "ReplicaSet.apps", "StatefulSet.apps", "DaemonSet.apps", "Job.batch":
		return []schema.GroupVersionKind{pods}
	case "CronJob.batch":
		return []schema.GroupVersionKind{batchv1.SchemeGroupVersion.WithKind("Job")}
	}
	return nil
}

// managedBy returns the selections that hold what built-in controllers have made for a workload.
func (s *search) managedBy(ctx context.Context, workload *object.Object) (selections []Selection) {
	kinds := managedKinds(workload)
	// The selector of a Deployment has found the Pods of its ReplicaSets already.
	if kinds == nil || s.complete[workload.UID] == nil || s.hasDeployment(workload) {
		return nil
	}
	// A CronJob has no selector, so all the Jobs of its namespace are listed.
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
