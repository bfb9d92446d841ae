package objects

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// Deployments stands in for the Deployment controller and the kubelets of the client's namespace. It reports a
// Deployment as available unless an image has "bad" in its name, and remembers every image that each has had.
type Deployments struct {
	client *Client

	mu     sync.Mutex
	latest map[string]Object
	// images holds, by the result of ImagesOf, the names of the Deployments that have ever had it.
	images map[string][]string
}

// RunDeployments starts a Deployments, which runs until ctx is done or stop is called. stop waits for its end.
func (c *Client) RunDeployments(ctx context.Context) (_ *Deployments, stop func()) {
	d := &Deployments{client: c, latest: map[string]Object{}, images: map[string][]string{}}
	ctx, cancel := context.WithCancel(ctx)
	queue := workqueue.NewTyped[string]()
	resource := appsv1.SchemeGroupVersion.WithResource("deployments")
	informer := dynamicinformer.NewFilteredDynamicInformer(c.Dynamic, resource, c.namespace, 0, nil, nil).Informer()
	note := func(deployment any) { queue.Add(d.note(deployment.(Object))) }
	// This fails only for an informer that has stopped.
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: note, UpdateFunc: func(_, deployment any) { note(deployment) },
	})
	var running sync.WaitGroup
	running.Go(func() {
		informer.RunWithContext(ctx)
		queue.ShutDown()
	})
	for range 4 {
		running.Go(func() {
			for name, over := queue.Get(); !over; name, over = queue.Get() {
				d.report(ctx, name)
				queue.Done(name)
			}
		})
	}
	return d, func() {
		cancel()
		running.Wait()
	}
}

// ImagesOf returns the images of a Deployment's containers and then of its init containers, separated by spaces.
func ImagesOf(deployment Object) string {
	const pod = "spec.template.spec."
	return strings.TrimSpace(
		Field(deployment, pod+"containers[*].image") + " " + Field(deployment, pod+"initContainers[*].image"))
}

func (d *Deployments) note(deployment Object) (name string) {
	name, image := deployment.GetName(), ImagesOf(deployment)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.latest[name] = deployment
	if !slices.Contains(d.images[image], name) {
		d.images[image] = append(d.images[image], name)
	}
	return name
}

func (d *Deployments) report(ctx context.Context, name string) {
	d.mu.Lock()
	deployment := d.latest[name]
	d.mu.Unlock()
	if Field(deployment, "status.observedGeneration") == fmt.Sprint(deployment.GetGeneration()) {
		return
	}
	status := statusOf(deployment, !strings.Contains(ImagesOf(deployment), "bad"))
	// The patch fails if the Deployment has changed or gone, and then another event follows.
	patch := fmt.Sprintf("metadata: {resourceVersion: %q}%s", deployment.GetResourceVersion(), status)
	_, _ = d.client.Patch(ctx, "Deployment/"+name, patch, "status")
}

// Reached returns the names of the Deployments that have ever had an image with this text in its name, sorted.
func (d *Deployments) Reached(text string) (names []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for image, had := range d.images {
		if strings.Contains(image, text) {
			names = append(names, had...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
