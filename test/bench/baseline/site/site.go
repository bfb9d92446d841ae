// Package site is the job that the baselines share with the rule in the
// benchmark: a Widget gets a ConfigMap, a Deployment, a Service and a status.
package site

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// ChildMeta names a child of w, and makes w its owner.
func (w *Widget) ChildMeta() metav1.ObjectMeta {
	owner := metav1.NewControllerRef(w, GroupVersion.WithKind("Widget"))
	return metav1.ObjectMeta{Name: w.Name, Namespace: w.Namespace, OwnerReferences: []metav1.OwnerReference{*owner}}
}

// SetConfigMap sets the fields of the ConfigMap that derive from w.
func (w *Widget) SetConfigMap(c *corev1.ConfigMap) {
	c.Data = map[string]string{"message": w.Spec.Message}
}

// SetDeployment sets the fields of the Deployment that derive from w, and preserves the API server's defaults.
func (w *Widget) SetDeployment(d *appsv1.Deployment) {
	d.Spec.Replicas = &w.Spec.Replicas
	d.Spec.Selector = &metav1.LabelSelector{MatchLabels: w.podLabels()}
	d.Spec.Template.Labels = w.podLabels()
	pod := &d.Spec.Template.Spec
	if len(pod.Containers) == 0 {
		pod.Containers = []corev1.Container{{Name: "web"}}
	}
	pod.Containers[0].Image = w.Spec.Image
}

// SetService sets the fields of the Service that derive from w.
func (w *Widget) SetService(s *corev1.Service) {
	s.Spec.Selector = w.podLabels()
	s.Spec.Ports = []corev1.ServicePort{{Port: 80, Protocol: corev1.ProtocolTCP, TargetPort: intstr.FromInt32(8080)}}
}

// StatusWith is the status that w should have.
func (w *Widget) StatusWith(d *appsv1.Deployment) Status {
	return Status{Host: w.Name + "." + w.Namespace + ".svc", Available: d.Status.AvailableReplicas}
}

func (w *Widget) podLabels() map[string]string { return map[string]string{"app": w.Name} }
