package bench

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/test/bench/simulated"
)

// realPod returns a Pod with the defaults and the managedFields that a real API server gives it.
func (l lab) realPod() *corev1.Pod {
	l.Must(l.createPod(0))
	pod, err := l.Cluster.Client().CoreV1().Pods(l.Namespace).Get(l.Context(), nameOf(0), metav1.GetOptions{})
	l.Must(err)
	return pod
}

// labelRestartsRule matches every Pod, so each of them gets a pass, which is more than most rules for Pods ask.
const labelRestartsRule = `
watch: {apiVersion: v1, kind: Pod}
match: object.metadata.labels.tier == "web"
actions:
  - name: label
    when: any(object.status.containerStatuses, .restartCount >= 1000)
    patch:
      metadata:
        labels: {restarting: "${object.spec.nodeName}"}
`

// podLoad is copies of a Pod. The last of each thousand keeps restarting, and is to get a label.
func podLoad(s simulation, template *corev1.Pod, count int) load {
	pod := template.DeepCopy()
	restarting := func(i int) bool { return i%1000 == 999 }
	nodeOf := func(i int) string { return fmt.Sprint("node-", i/30) }
	put := func(i int, restarts int32, labelled bool) {
		pod.Namespace, pod.Name, pod.Spec.NodeName = namespaceOf(i), nameOf(i), nodeOf(i)
		pod.UID = types.UID(fmt.Sprintf("%.24s%012x", template.UID, i))
		pod.Labels = maps.Clone(template.Labels)
		pod.Labels["app"], pod.Labels["pod-template-hash"] = fmt.Sprint("app-", i/10), fmt.Sprintf("%010x", i/10)
		pod.Status.ContainerStatuses[0].RestartCount = restarts
		if restarting(i) {
			pod.Status.ContainerStatuses[0].RestartCount += 1000
		}
		if labelled {
			pod.Labels["restarting"] = nodeOf(i)
		}
		s.server.PutPod(pod)
	}
	for i := range count {
		put(i, 0, false)
	}
	return load{
		spec: labelRestartsRule, objects: count, writes: count / 1000,
		touch: func(i int) { put(i, 1, restarting(i)) },
		edit:  func(i int) { put(i, 1000, false) },
		check: func(i int, edited bool) error {
			// The count of writes shows that the other Pods were left alone.
			if !edited && !restarting(i) {
				return nil
			}
			return expect(s.server, "Pod", i, nodeOf(i), "metadata", "labels", "restarting")
		},
		written: func() int { return s.written(s.server) },
	}
}

// written counts the writes to some servers, apart from those of the engine's own state.
func (s simulation) written(servers ...*simulated.Server) (total int) {
	for _, server := range servers {
		_, outside := server.Writes(s.Namespace)
		total += outside
	}
	return total
}

func parentLoad(s simulation, count int) load {
	l := siteLoad(s, count, func(int) (string, *simulated.Server) { return "", s.server })
	l.written = func() int { return s.written(s.server) }
	return l
}

// clusterLoad is ten parents for each cluster, in which they have their children.
func clusterLoad(s simulation, count int) load {
	const parentsEach = 10
	servers := make([]*simulated.Server, count)
	for i := range servers {
		servers[i] = s.startServer()
		s.putSecret(s.Namespace, nameOf(i), map[string][]byte{"value": servers[i].Kubeconfig})
	}
	l := siteLoad(s, count*parentsEach, func(i int) (string, *simulated.Server) {
		return nameOf(i / parentsEach), servers[i/parentsEach]
	})
	l.spec = strings.ReplaceAll(l.spec, "    apply:", "    cluster: ${object.spec.cluster}\n    apply:")
	l.written = func() int { return s.written(s.server) + s.written(servers...) }
	return l
}

// siteLoad is the parents of siteRule. clusterOf returns the name and the server of the cluster for their children.
func siteLoad(s simulation, count int, clusterOf func(i int) (string, *simulated.Server)) load {
	for i := range count {
		cluster, _ := clusterOf(i)
		s.putWidget(i, `"image": "nginx:1.29", "replicas": 2, "message": "hello", "cluster": "`+cluster+`"`)
	}
	return load{
		spec: everywhere(siteRule), objects: count, writes: 4 * count,
		touch: s.requestPass,
		edit:  func(i int) { s.putWidget(i, `"message": "edited"`) },
		check: func(i int, edited bool) error {
			_, server := clusterOf(i)
			message := "hello"
			if edited {
				message = "edited"
			}
			return errors.Join(
				expect(server, "ConfigMap", i, message, "data", "message"),
				expect(server, "Deployment", i, "2", "spec", "replicas"),
				expect(server, "Service", i, nameOf(i), "spec", "selector", "app"),
				expect(s.server, "Widget", i, nameOf(i)+"."+namespaceOf(i)+".svc", "status", "host"),
			)
		},
	}
}
