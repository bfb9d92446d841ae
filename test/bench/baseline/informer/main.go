// Command informer is the watcher that the engine is compared with: a typed Pod
// informer over protobuf that drops managedFields. It reports Pods that keep restarting.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	informers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

var (
	labelSelector = flag.String("labels", "", "the label selector of the watch")
	fieldSelector = flag.String("fields", "", "the field selector of the watch")
	phase         = flag.String("phase", string(corev1.PodRunning), "the phase of the Pods to report")
)

func main() {
	flag.Parse()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	informer := informers.NewFilteredPodInformer(client, corev1.NamespaceAll, 0, nil, func(options *metav1.ListOptions) {
		options.LabelSelector, options.FieldSelector = *labelSelector, *fieldSelector
	})
	err = informer.SetTransform(func(object any) (any, error) {
		if pod, ok := object.(*corev1.Pod); ok {
			pod.ManagedFields = nil
		}
		return object, nil
	})
	if err != nil {
		return err
	}
	handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    inspect,
		UpdateFunc: func(_, object any) { inspect(object) },
	})
	if err != nil {
		return err
	}
	go func() {
		if cache.WaitForCacheSync(ctx.Done(), handler.HasSynced) {
			fmt.Println("synced")
		}
	}()
	informer.RunWithContext(ctx)
	return nil
}

func inspect(object any) {
	pod, ok := object.(*corev1.Pod)
	if !ok || pod.Labels["tier"] != "web" || string(pod.Status.Phase) != *phase {
		return
	}
	restartsOften := func(s corev1.ContainerStatus) bool { return s.RestartCount >= 1000 }
	if slices.ContainsFunc(pod.Status.ContainerStatuses, restartsOften) {
		fmt.Printf("%s keeps restarting on %s\n", pod.Name, pod.Spec.NodeName)
	}
}
