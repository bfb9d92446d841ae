package bench

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"
)

// seedPods makes the Pods of createPod. Only the first goes through the API server, which gives it its defaults and
// managedFields. The others are copies that are written to etcd, which is much faster.
func (l lab) seedPods(count int) {
	l.b.Helper()
	l.Must(l.createPod(0))
	first, err := l.Cluster.Client().CoreV1().Pods(l.Namespace).Get(l.Context(), nameOf(0), metav1.GetOptions{})
	l.Must(err)
	first.APIVersion, first.Kind, first.ResourceVersion = "v1", "Pod", ""
	encoder := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
	l.each(count-1, func(i int) error {
		pod := first.DeepCopy()
		pod.UID = uuid.NewUUID()
		identify(pod, i+1)
		stored, err := runtime.Encode(encoder, pod)
		if err != nil {
			return err
		}
		return l.Cluster.Restore(l.Context(), "pods/"+l.Namespace+"/"+pod.Name, stored)
	})
}

// createPod makes a running Pod with two containers, as a Deployment and a kubelet would.
func (l lab) createPod(i int) error {
	pods := l.Cluster.Client().CoreV1().Pods(l.Namespace)
	pod := &corev1.Pod{Spec: corev1.PodSpec{
		Containers: []corev1.Container{container("web", 8080), container("proxy", 9090)},
	}}
	identify(pod, i)
	pod, err := pods.Create(l.Context(), pod, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	now := metav1.Now()
	pod.Status.Phase, pod.Status.StartTime = corev1.PodRunning, &now
	for _, condition := range []corev1.PodConditionType{
		corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled,
	} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{
			Type:               condition,
			Status:             corev1.ConditionTrue,
			LastTransitionTime: now,
		})
	}
	for _, c := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: c.Name, Ready: true, Image: c.Image, ImageID: c.Image + "@sha256:" + strings.Repeat("5a", 32),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		})
	}
	identify(pod, i)
	_, err = pods.UpdateStatus(l.Context(), pod, metav1.UpdateOptions{})
	return err
}

// identify sets the fields in which the Pods of a workload differ.
func identify(pod *corev1.Pod, i int) {
	pod.Name = nameOf(i)
	pod.Labels = map[string]string{
		"tier":              "web",
		"app":               fmt.Sprint("app-", i/10),
		"pod-template-hash": fmt.Sprintf("%010x", i/10),
	}
	pod.Annotations = map[string]string{
		"prometheus.io/scrape": "true",
		"checksum/config":      fmt.Sprintf("%064x", i/10),
	}
	pod.Spec.NodeName = fmt.Sprint("node-", i%100)
	for n := range pod.Status.ContainerStatuses {
		pod.Status.ContainerStatuses[n].ContainerID = fmt.Sprintf("containerd://%064x", i)
	}
}

func container(name string, port int32) corev1.Container {
	amounts := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("100m"),
		corev1.ResourceMemory: resource.MustParse("128Mi"),
	}
	c := corev1.Container{
		Name: name, Image: "registry.example/shop/" + name + ":1.4.2",
		Ports:     []corev1.ContainerPort{{ContainerPort: port}},
		Resources: corev1.ResourceRequirements{Requests: amounts, Limits: amounts},
		ReadinessProbe: &corev1.Probe{
			ProbeHandler: corev1.ProbeHandler{
				HTTPGet: &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromInt32(port)},
			},
		},
	}
	for n := range 7 {
		c.Env = append(c.Env, corev1.EnvVar{
			Name:  fmt.Sprint("SETTING_", n),
			Value: fmt.Sprint("https://service.example/setting/", n),
		})
	}
	return c
}
