package bench

import (
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"windvane.dev/windvane/test/bench/baseline/site"
	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/objects"
)

// workers is how many requests a bare client has in flight, as many as the engine and the operator have workers.
const workers = 16

// spread calls do for each index from 0 to count-1, with up to workers calls at a time.
func (l lab) spread(count int, do func(i int) error) error {
	group, ctx := errgroup.WithContext(l.Context())
	group.SetLimit(workers)
	for i := 0; i < count && ctx.Err() == nil; i++ {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

func (l lab) each(count int, do func(i int) error) {
	l.b.Helper()
	l.Must(l.spread(count, do))
}

func nameOf(i int) string { return fmt.Sprintf("n%06d", i) }

// client makes requests in a lab's namespace, with no rate limit.
type client struct {
	lab
	typed   kubernetes.Interface
	widgets dynamic.ResourceInterface
}

// admin returns a client for set-up. Its requests are not counted.
func (l lab) admin() client { return l.clientOf(l.Cluster.Admin) }

// bare returns the client that is the lower bound for the engine. Like the engine's requests, its requests pass through
// authorization, priority and fairness, and audit.
func (l lab) bare() client { return l.clientOf(l.User) }

func (l lab) clientOf(user controlplane.Identity) client {
	widgets := dynamic.NewForConfigOrDie(user.Config).Resource(site.GroupVersion.WithResource("widgets"))
	return client{l, kubernetes.NewForConfigOrDie(user.Config), widgets.Namespace(l.Namespace)}
}

func (c client) createWidget(i int, message string, finalizers ...string) (objects.Object, error) {
	widget := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": site.GroupVersion.String(), "kind": "Widget",
		"metadata": map[string]any{"name": nameOf(i)},
		"spec":     map[string]any{"image": "nginx:1.29", "replicas": int64(2), "message": message},
	}}
	widget.SetFinalizers(finalizers)
	return c.widgets.Create(c.Context(), widget, metav1.CreateOptions{})
}

func (c client) patchWidget(i int, patch string, subresources ...string) error {
	_, err := c.widgets.Patch(c.Context(), nameOf(i), types.MergePatchType, []byte(patch), metav1.PatchOptions{},
		subresources...)
	return err
}

func (c client) createConfigMap(metadata metav1.ObjectMeta, data map[string]string) error {
	_, err := c.typed.CoreV1().ConfigMaps(c.Namespace).
		Create(c.Context(), &corev1.ConfigMap{ObjectMeta: metadata, Data: data}, metav1.CreateOptions{})
	return err
}

func (l lab) seedWidgets(count int) {
	l.b.Helper()
	l.Must(l.admin().forEach(count, "hello", client.prepareWidget))
}

// widgetRule begins the spec of a rule for the Widgets of a lab.
const widgetRule = `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}`

// everywhere changes a spec to watch all namespaces, as the baselines do.
func everywhere(spec string) string { return strings.Replace(spec, ", namespace: $NS", "", 1) }

// messageRule is the spec of a rule that copies each Widget's message to a ConfigMap.
const messageRule = widgetRule + `
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${object.metadata.name}
      data:
        message: ${object.spec.message}
`

// roundRule begins the spec of a rule that looks up the ConfigMap "round", so that beginRound enqueues every Widget.
// More entries of related may be appended.
const roundRule = widgetRule + `
related:
  round: {apiVersion: v1, kind: ConfigMap, name: round}`

func (l lab) beginRound(id string) {
	l.b.Helper()
	l.Put("ConfigMap/round", fmt.Sprintf("data: {id: %q}", id))
}
