// Command bare is the lower bound that the engine is compared with: a client that makes only the requests that a job
// needs, 16 at a time, and watches nothing.
//
//	bare sites NAMESPACE  creates each Widget's children and writes its status
//	bare list NAMESPACE   lists and decodes the Widgets, as kubectl does
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/pager"

	"windvane.dev/windvane/test/bench/baseline/site"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

type bare struct {
	client    kubernetes.Interface
	widgets   dynamic.ResourceInterface
	namespace string
	workers   errgroup.Group
}

func run(ctx context.Context, args []string) error {
	usage := errors.New("usage: bare sites|list NAMESPACE")
	if len(args) != 2 {
		return usage
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	config.QPS = -1
	b := &bare{
		client: kubernetes.NewForConfigOrDie(config),
		widgets: dynamic.NewForConfigOrDie(config).Resource(site.GroupVersion.WithResource("widgets")).
			Namespace(args[1]),
		namespace: args[1],
	}
	b.workers.SetLimit(16)
	switch args[0] {
	case "sites":
		return b.sites(ctx)
	case "list":
		count := 0
		defer func() { fmt.Println(count, "Widgets") }()
		return b.eachWidget(ctx, func(runtime.Object) error { count++; return nil })
	default:
		return usage
	}
}

func (b *bare) eachWidget(ctx context.Context, visit func(runtime.Object) error) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return b.widgets.List(ctx, options)
	})
	return pages.EachListItem(ctx, metav1.ListOptions{}, visit)
}

func (b *bare) sites(ctx context.Context) error {
	err := b.eachWidget(ctx, func(item runtime.Object) error {
		var widget site.Widget
		content := item.(runtime.Unstructured).UnstructuredContent()
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, &widget); err != nil {
			return err
		}
		b.workers.Go(func() error { return b.site(ctx, &widget) })
		return nil
	})
	return errors.Join(err, b.workers.Wait())
}

func (b *bare) site(ctx context.Context, widget *site.Widget) error {
	configMap := &corev1.ConfigMap{ObjectMeta: widget.ChildMeta()}
	widget.SetConfigMap(configMap)
	if _, err := b.client.CoreV1().ConfigMaps(b.namespace).Create(ctx, configMap, metav1.CreateOptions{}); err != nil {
		return err
	}
	deployment := &appsv1.Deployment{ObjectMeta: widget.ChildMeta()}
	widget.SetDeployment(deployment)
	deployments := b.client.AppsV1().Deployments(b.namespace)
	if _, err := deployments.Create(ctx, deployment, metav1.CreateOptions{}); err != nil {
		return err
	}
	service := &corev1.Service{ObjectMeta: widget.ChildMeta()}
	widget.SetService(service)
	if _, err := b.client.CoreV1().Services(b.namespace).Create(ctx, service, metav1.CreateOptions{}); err != nil {
		return err
	}
	patch, err := json.Marshal(map[string]site.Status{"status": widget.StatusWith(deployment)})
	if err != nil {
		return err
	}
	_, err = b.widgets.Patch(ctx, widget.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}
