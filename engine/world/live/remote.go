package live

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/fields"
)

// Cluster API writes the first key.
var valueKey, kubeconfigKey = fields.Path{"data", "value"}, fields.Path{"data", "kubeconfig"}

// clusterSecret gives the Secret that describes a remote cluster.
func (c *Clusters) clusterSecret(ctx context.Context, cluster string) (*object.Object, error) {
	c.mu.Lock()
	if c.kubeconfigs == nil {
		request := cache.Request{Resource: kube.Secrets(), Namespaces: []string{c.Namespace}, Projection: object.Projection{Fields: fields.Of(valueKey, kubeconfigKey)}}
		c.kubeconfigs = c.own.hub.Subscribe(request, cache.Handler{Changed: c.secretChanged})
		c.own.hub.Start()
	}
	kubeconfigs := c.kubeconfigs
	c.mu.Unlock()

	var secret *object.Object
	err := kubeconfigs.Wait(ctx)
	if err == nil {
		secret, err = kubeconfigs.Get(ctx, c.Namespace, cluster)
	}
	if err == nil && secret == nil {
		err = fmt.Errorf("there is no Secret of that name in namespace %s", c.Namespace)
	}
	if err != nil {
		return nil, &world.UnavailableError{Err: fmt.Errorf("cluster %q: %w", cluster, err)}
	}
	return secret, nil
}

// secretChanged retires the link of a Secret that has changed, so that its watches begin again.
func (c *Clusters) secretChanged(event cache.Event) {
	if event.Old == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if l := c.remotes[event.Old.Name]; l != nil && object.Differs(event.Old, event.New, fields.Of(valueKey, kubeconfigKey)) {
		delete(c.remotes, event.Old.Name)
		l.retire()
	}
}

func (c *Clusters) remote(ctx context.Context, cluster string) (*link, error) {
	if _, err := c.clusterSecret(ctx, cluster); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if l := c.remotes[cluster]; l != nil {
		return l, nil
	}
	// Read under the lock, so that a change either shows here or finds the link to retire.
	secret, err := c.kubeconfigs.Get(ctx, c.Namespace, cluster)
	if secret == nil {
		return nil, &world.UnavailableError{Err: fmt.Errorf("cluster %q: %w", cluster, cmp.Or(err, cache.ErrNotSynced))}
	}
	client, err := c.dial(secret)
	if err != nil {
		return nil, fmt.Errorf("cluster %q: %w", cluster, err)
	}
	c.remotes[cluster] = c.newLink(client, cluster)
	return c.remotes[cluster], nil
}

func (c *Clusters) dial(secret *object.Object) (*kube.Client, error) {
	value, _ := secret.Text(valueKey)
	other, _ := secret.Text(kubeconfigKey)
	kubeconfig, err := base64.StdEncoding.DecodeString(cmp.Or(value, other))
	if err != nil || len(kubeconfig) == 0 {
		return nil, fmt.Errorf("%s has no key value or kubeconfig", secret.Ref)
	}
	if c.Remote != nil {
		return c.Remote(secret.Name, kubeconfig)
	}
	return kube.FromKubeconfig(kubeconfig)
}
