package clusters

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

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

// secretOf returns the Secret that describes a remote cluster. A cluster is named NAME after a Secret in the engine's
// namespace, or NAMESPACE/NAME after any Secret.
func (p *Pool) secretOf(cluster string) (namespace, name string) {
	if namespace, name, qualified := strings.Cut(cluster, "/"); qualified {
		return namespace, name
	}
	return p.Namespace, cluster
}

// NamesOf returns the names of the remote cluster that a Secret describes.
func (p *Pool) NamesOf(secret *object.Object) []string {
	names := []string{secret.Namespace + "/" + secret.Name}
	if secret.Namespace == p.Namespace {
		names = append(names, secret.Name)
	}
	return names
}

// KubeconfigSecret returns the Secret that describes a remote cluster. Any error is a *world.UnavailableError.
func (p *Pool) KubeconfigSecret(ctx context.Context, cluster string) (*object.Object, error) {
	var secret *object.Object
	namespace, name := p.secretOf(cluster)
	kubeconfigs, err := p.watchKubeconfigs(namespace)
	if err == nil {
		err = kubeconfigs.Wait(ctx)
	}
	if err == nil {
		secret, err = kubeconfigs.Get(ctx, namespace, name)
	}
	if err == nil && secret == nil {
		err = fmt.Errorf("%w in namespace %s", ErrNoSecret, namespace)
	}
	if err != nil {
		return nil, &world.UnavailableError{Err: fmt.Errorf("cluster %q: %w", cluster, err)}
	}
	return secret, nil
}

// watchKubeconfigs returns the watch of the Secrets in a namespace, and starts it on first use.
func (p *Pool) watchKubeconfigs(namespace string) (*cache.Subscription, error) {
	if p.tenant != nil {
		return nil, errTenantRemote
	}
	if namespace != p.Namespace {
		if err := p.CheckInside(object.Ref{Namespace: namespace}); err != nil {
			return nil, err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.kubeconfigs[namespace] == nil {
		p.kubeconfigs[namespace] = p.Cache().Subscribe(cache.Request{
			Resource:   kube.Secrets(),
			Namespaces: []string{namespace},
			Projection: object.Projection{Fields: kubeconfigKeys},
		}, cache.Handler{Changed: p.onSecret})
		p.Cache().Start()
	}
	return p.kubeconfigs[namespace], nil
}

// onSecret closes the connection of a cluster whose kubeconfig has changed, so that its watches restart with the
// new credentials.
func (p *Pool) onSecret(event cache.Event) {
	defer p.listeners.notify(event)
	if event.Old == nil || !object.Differs(event.Old, event.New, kubeconfigKeys) {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, cluster := range p.NamesOf(event.Old) {
		if conn := p.remotes[cluster]; conn != nil {
			delete(p.remotes, cluster)
			conn.close()
			p.closing.Go(func() {
				conn.Cache.Close()
				conn.Client.CloseIdleConnections()
			})
		}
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
	namespace, name := p.secretOf(cluster)
	secret, err := p.kubeconfigs[namespace].Get(ctx, namespace, name)
	if secret == nil {
		return nil, &world.UnavailableError{Err: fmt.Errorf("cluster %q: %w", cluster, cmp.Or(err, cache.ErrNotSynced))}
	}
	client, err := p.newRemoteClient(cluster, secret)
	if err != nil {
		return nil, fmt.Errorf("cluster %q: %w", cluster, err)
	}
	client.OnWarning(func(text string) { p.Client.Warn(fmt.Sprintf("cluster %q: %s", cluster, text)) })
	conn := p.newConnection(client, cluster)
	p.remotes[cluster] = conn
	return conn, nil
}

func (p *Pool) newRemoteClient(cluster string, secret *object.Object) (*kube.Client, error) {
	value, _ := secret.Text(valueKey)
	fallback, _ := secret.Text(kubeconfigKey)
	kubeconfig, err := base64.StdEncoding.DecodeString(cmp.Or(value, fallback))
	if err != nil || len(kubeconfig) == 0 {
		return nil, fmt.Errorf("%s has no key value or kubeconfig", secret.Ref)
	}
	if p.Remote != nil {
		return p.Remote(cluster, kubeconfig)
	}
	return kube.FromKubeconfig(kubeconfig)
}
