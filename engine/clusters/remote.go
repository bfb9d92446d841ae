package clusters

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/fields"
)

// A Secret may hold its kubeconfig under either of two keys. Cluster API uses "value".
var (
	valueKey       = fields.Path{"data", "value"}
	kubeconfigKey  = fields.Path{"data", "kubeconfig"}
	kubeconfigKeys = fields.Of(valueKey, kubeconfigKey)
)

// ErrNoSecret means that no Secret describes a remote cluster.
var ErrNoSecret = errors.New("there is no Secret of that name")

// KubeconfigSecret returns the Secret that describes a remote cluster. Any error is a *world.UnavailableError.
func (p *Pool) KubeconfigSecret(ctx context.Context, cluster string) (*object.Object, error) {
	var secret *object.Object
	kubeconfigs := p.watchKubeconfigs()
	err := kubeconfigs.Wait(ctx)
	if err == nil {
		secret, err = kubeconfigs.Get(ctx, p.Namespace, cluster)
	}
	if err == nil && secret == nil {
		err = fmt.Errorf("%w in namespace %s", ErrNoSecret, p.Namespace)
	}
	if err != nil {
		return nil, &world.UnavailableError{Err: fmt.Errorf("cluster %q: %w", cluster, err)}
	}
	return secret, nil
}

// watchKubeconfigs returns the watch of the Secrets in the engine's namespace, and starts it on first use.
func (p *Pool) watchKubeconfigs() *cache.Subscription {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.kubeconfigs == nil {
		p.kubeconfigs = p.Cache().Subscribe(cache.Request{
			Resource:   kube.Secrets(),
			Namespaces: []string{p.Namespace},
			Projection: object.Projection{Fields: kubeconfigKeys},
		}, cache.Handler{Changed: p.onSecret})
		p.Cache().Start()
	}
	return p.kubeconfigs
}

// onSecret closes the connection of a cluster whose kubeconfig has changed, so that its watches restart with the
// new credentials.
func (p *Pool) onSecret(event cache.Event) {
	defer p.listeners.notify(event)
	if event.Old == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if conn := p.remotes[event.Old.Name]; conn != nil && object.Differs(event.Old, event.New, kubeconfigKeys) {
		delete(p.remotes, event.Old.Name)
		conn.close()
		p.closing.Go(func() {
			conn.Cache.Close()
			conn.Client.CloseIdleConnections()
		})
	}
}

func (p *Pool) connectRemote(ctx context.Context, cluster string) (*Connection, error) {
	if _, err := p.KubeconfigSecret(ctx, cluster); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if conn := p.remotes[cluster]; conn != nil {
		return conn, nil
	}
	// The Secret is read again under the lock. A concurrent change is then either seen here, or is handled by
	// onSecret afterwards, which finds the new connection and closes it.
	secret, err := p.kubeconfigs.Get(ctx, p.Namespace, cluster)
	if secret == nil {
		return nil, &world.UnavailableError{Err: fmt.Errorf("cluster %q: %w", cluster, cmp.Or(err, cache.ErrNotSynced))}
	}
	client, err := p.newRemoteClient(secret)
	if err != nil {
		return nil, fmt.Errorf("cluster %q: %w", cluster, err)
	}
	client.OnWarning(func(text string) { p.Client.Warn(fmt.Sprintf("cluster %q: %s", cluster, text)) })
	conn := p.newConnection(client, cluster)
	p.remotes[cluster] = conn
	return conn, nil
}

func (p *Pool) newRemoteClient(secret *object.Object) (*kube.Client, error) {
	value, _ := secret.Text(valueKey)
	fallback, _ := secret.Text(kubeconfigKey)
	kubeconfig, err := base64.StdEncoding.DecodeString(cmp.Or(value, fallback))
	if err != nil || len(kubeconfig) == 0 {
		return nil, fmt.Errorf("%s has no key value or kubeconfig", secret.Ref)
	}
	if p.Remote != nil {
		return p.Remote(secret.Name, kubeconfig)
	}
	return kube.FromKubeconfig(kubeconfig)
}
