// Package live is the world of a pass on real API servers. A World holds the
// watches of one revision of a rule, and tells a runner what they see. Clusters
// holds the connections that worlds share.
package live

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world"
)

// gatherTime is how long a watch that is about to start waits for others, so that one list serves all.
const gatherTime = 300 * time.Millisecond

var namespaceKind = schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}

// Config is what the worlds of one instance share.
type Config struct {
	Client *kube.Client
	// Namespace is the engine's own.
	Namespace, Instance string
	// Namespaces, unless nil, confines the instance.
	Namespaces []string
	Log        *slog.Logger
	// Send makes HTTP requests.
	Send func(context.Context, world.Request) (world.Response, error)
	// Remote, if set, replaces kube.FromKubeconfig.
	Remote func(cluster string, kubeconfig []byte) (*kube.Client, error)
	// Scope, if set, hides the watched and looked-up objects that it does not admit.
	Scope func(object.Ref) bool
}

// Clusters gives a client and shared watches for each cluster and identity. It is safe for concurrent use.
type Clusters struct {
	Config
	ctx context.Context
	own *link

	mu sync.Mutex
	// accounts goes by user name, and remotes by the name of a Secret.
	accounts, remotes map[string]*link
	kubeconfigs       *cache.Subscription
	// gathering counts those who are about to subscribe. gathered is closed when it falls to zero.
	gathering int
	gathered  chan struct{}
}

// link is one cluster, reached with one identity.
type link struct {
	client *kube.Client
	hub    *cache.Cache
	// retired is closed when the kubeconfig of a remote cluster has changed or gone.
	retired chan struct{}
	retire  func()
}

// NewClusters sends no request. Its watches end with the context, or with Close.
func NewClusters(ctx context.Context, config Config) *Clusters {
	c := &Clusters{Config: config, ctx: ctx, accounts: map[string]*link{}, remotes: map[string]*link{}}
	c.own = c.newLink(config.Client, "")
	return c
}

func (c *Clusters) newLink(client *kube.Client, cluster string) *link {
	ctx, cancel := context.WithCancel(c.ctx)
	l := &link{client: client, hub: cache.New(ctx, client, cluster, c.Log), retired: make(chan struct{})}
	l.retire = func() {
		cancel()
		close(l.retired)
	}
	return l
}

// Cache gives the watches of the engine's own cluster and identity.
func (c *Clusters) Cache() *cache.Cache { return c.own.hub }

// Close ends every watch.
func (c *Clusters) Close() {
	for _, l := range c.links() {
		l.hub.Close()
	}
}

// Sizes gives the number of cached objects by resource, and the number of watches.
func (c *Clusters) Sizes() (objects map[string]int, watches int) {
	objects = map[string]int{}
	for _, l := range c.links() {
		watches += l.hub.Watches()
		for resource, size := range l.hub.Sizes() {
			objects[resource] += size
		}
	}
	return objects, watches
}

func (c *Clusters) links() []*link {
	c.mu.Lock()
	defer c.mu.Unlock()
	links := []*link{c.own}
	for _, byName := range [...]map[string]*link{c.accounts, c.remotes} {
		for _, l := range byName {
			links = append(links, l)
		}
	}
	return links
}

// link gives the way to a cluster. The user counts only in the engine's own.
func (c *Clusters) link(ctx context.Context, cluster, user string) (*link, error) {
	switch {
	case cluster != "":
		return c.remote(ctx, cluster)
	case user == "":
		return c.own, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.accounts[user] == nil {
		client, err := c.Client.As(user)
		if err != nil {
			return nil, err
		}
		c.accounts[user] = c.newLink(client, "")
	}
	return c.accounts[user], nil
}

// Gather delays the start of new watches, briefly, until done is called.
func (c *Clusters) Gather() (done func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gathering++; c.gathering == 1 {
		c.gathered = make(chan struct{})
	}
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.gathering--; c.gathering == 0 {
			close(c.gathered)
		}
	})
}

func (c *Clusters) awaitGathering(ctx context.Context) {
	c.mu.Lock()
	gathered := c.gathered
	c.mu.Unlock()
	select {
	case <-gathered:
	case <-time.After(gatherTime):
	case <-ctx.Done():
	}
}

// Inside reports whether an object lies where the instance may work.
func (c *Clusters) Inside(ref object.Ref) bool {
	namespace := ref.Namespace
	if ref.Kind.GroupKind() == namespaceKind.GroupKind() {
		namespace = ref.Name
	}
	return ref.Cluster != "" || namespace == "" || c.Namespaces == nil || slices.Contains(c.Namespaces, namespace)
}

// visible reports whether an object may be a parent, or be found by a look-up.
func (c *Clusters) visible(ref object.Ref) bool {
	return c.Inside(ref) && (c.Scope == nil || c.Scope(ref))
}

// confine narrows a list of namespaces of the engine's cluster, where nil is all.
func (c *Clusters) confine(namespaces []string) []string {
	switch {
	case c.Namespaces == nil:
		return namespaces
	case namespaces == nil:
		return c.Namespaces
	}
	return slices.DeleteFunc(slices.Clone(namespaces), func(name string) bool { return !slices.Contains(c.Namespaces, name) })
}
