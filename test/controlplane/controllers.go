package controlplane

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

const controllerNames = "garbagecollector,namespace,serviceaccount,clusterrole-aggregation,pvc-protection,pv-protection"

// StartControllers starts kube-controller-manager, or starts it afresh.
func (c *ControlPlane) StartControllers(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.startControllers(ctx, "", "configmaps")
}

// AwaitGarbageCollector returns once the garbage collector watches a resource.
// The collector looks for new CRDs only every 30 seconds, so it is restarted if
// it does not know this one yet.
func (c *ControlPlane) AwaitGarbageCollector(ctx context.Context, group, resource string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.controllersWatch(0, group, resource) == nil {
		return nil
	}
	return c.startControllers(ctx, group, resource)
}

// startControllers returns once the new process watches the given resource.
func (c *ControlPlane) startControllers(ctx context.Context, group, resource string) error {
	c.controllers.Kill()
	identity, err := c.User(controllersUser, "system:masters")
	if err != nil {
		return err
	}
	before, err := c.Requests(controllersUser)
	if err != nil {
		return err
	}
	c.controllers, err = c.launch(ctx, "kube-controller-manager", []string{
		"--kubeconfig=" + identity.Kubeconfig,
		"--controllers=" + strings.Join(append([]string{controllerNames}, c.options.Controllers...), ","),
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=1000",
		"--kube-api-burst=1000",
	}, func(context.Context) error { return c.controllersWatch(len(before), group, resource) })
	return err
}

// controllersWatch returns nil if kube-controller-manager has an open watch of the resource. It ignores the first skip
// requests.
func (c *ControlPlane) controllersWatch(skip int, group, resource string) error {
	requests, err := c.Requests(controllersUser)
	if err != nil {
		return err
	}
	isWatch := func(r Request) bool { return r.Open && r.Group == group && r.Resource == resource }
	if slices.ContainsFunc(requests[skip:], isWatch) {
		return nil
	}
	return fmt.Errorf("the garbage collector does not watch %s in group %q", resource, group)
}
