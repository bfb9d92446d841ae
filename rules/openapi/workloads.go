package openapi

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ManagedKinds maps each built-in workload to the kinds that controllers make for it, each through the one before.
func ManagedKinds() map[schema.GroupKind][]schema.GroupVersionKind {
	pod := corev1.SchemeGroupVersion.WithKind("Pod")
	return map[schema.GroupKind][]schema.GroupVersionKind{
		{Group: "apps", Kind: "Deployment"}:  {appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), pod},
		{Group: "apps", Kind: "ReplicaSet"}:  {pod},
		{Group: "apps", Kind: "StatefulSet"}: {pod},
		{Group: "apps", Kind: "DaemonSet"}:   {pod},
		{Group: "batch", Kind: "CronJob"}:    {batchv1.SchemeGroupVersion.WithKind("Job"), pod},
		{Group: "batch", Kind: "Job"}:        {pod},
	}
}
