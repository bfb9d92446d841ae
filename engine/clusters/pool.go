// Package clusters holds an instance's connections to API servers: one as the engine itself, one for each service
// account that a rule impersonates, and one for each remote cluster. Each connection has its own cache, so rules
// share a watch only when they act with the same identity.
package clusters

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// Config describes an instance, and how it reaches the outside.
type Config struct {
	// Client reaches the cluster in which the engine runs, with the engine's own identity.
	Client *kube.Client
	// Namespace is the engine's own namespace, which holds the kubeconfig Secrets of remote clusters.
	Namespace string
	// Instance is the name of this installation of the engine.
	Instance string
	// Namespaces lists the only namespaces in which the instance may work. Nil allows all.
	Namespaces []string
	Log        *slog.Logger
	// Send makes the requests of http actions.
	Send func(context.Context, world.Request) (world.Response, error)
	// TenantHosts lists the only hosts to which tenant rules may send them, in the form of allowedHosts.
	TenantHosts []string
	// Remote, if set, builds the clients of remote clusters in place of kube.FromKubeconfig.
	Remote func(cluster string, kubeconfig []byte) (*kube.Client, error)
	// Scope, if set, hides the watched and looked-up objects for which it returns false.
	Scope func(object.Ref) bool
}

// Pool creates connections on first use, and shares them among rules. It is safe for concurrent use.
type Pool struct {
	Config
	*shared
	// tenant is nil, except in the pool that For returns for a tenant rule.
	tenant *tenant
}

// shared is the state that a pool has in common with those of its tenants.
type shared struct {
	ctx   context.Context
	local *Connection
	// events sends the Kubernetes Events of all rules.
	events    *eventRecorder
	listeners secretListeners
	// closing tracks the outdated connections whose watches are still ending.
	closing sync.WaitGroup

	mu sync.Mutex
	// accounts holds the impersonating connections to the local cluster,.
	accounts map[account]*Connection
	// quotas holds the limit that the caches of a tenant share, by namespace.
	quotas map[string]*cache.Quota
	// remotes holds the connections to remote clusters, by the names that rules have for them.
	remotes map[string]*Connection
	// kubeconfigs holds a watch of Secrets for each namespace in which a rule has looked for a kubeconfig.
	kubeconfigs map[string]*cache.Subscription
	// batchSize counts the callers that are about to subscribe. batchDone is closed when it falls to zero.
	batchSize int
	batchDone chan struct{}
}

// account is a user to impersonate, and the namespace to which it is confined, if any.
type account struct{ user, namespace string }

// Connection is one cluster, reached with one identity.
type Connection struct {
	Client *kube.Client
	Cache  *cache.Cache
	// Closed is closed when the connection must no longer be used: the pool's context has ended, or the kubeconfig
	// Secret of a remote cluster has been changed or deleted.
	Closed <-chan struct{}
	close  context.CancelFunc
}

// NewPool returns a pool without sending any request. Its watches stop when ctx ends, or on Close.
func NewPool(ctx context.Context, config Config) *Pool {
	p := &Pool{Config: config, shared: &shared{
		ctx:         ctx,
		events:      &eventRecorder{log: config.Log, waiting: map[string]int{}},
		accounts:    map[account]*Connection{},
		quotas:      map[string]*cache.Quota{},
		remotes:     map[string]*Connection{},
		kubeconfigs: map[string]*cache.Subscription{},
	}}
	p.local = p.newConnection(config.Client, "")
	return p
}

func (p *Pool) newConnection(client *kube.Client, cluster string) *Connection {
	ctx, cancel := context.WithCancel(p.ctx)
	return &Connection{Client: client, Cache: cache.New(ctx, client, cluster, p.Log), Closed: ctx.Done(), close: cancel}
}

// Context returns the context that bounds the life of the pool, and of every watch on its connections.
func (p *Pool) Context() context.Context { return p.ctx }

// Local returns the connection to the engine's own cluster, with the engine's own identity.
func (p *Pool) Local() *Connection { return p.local }

// Cache returns the cache of the Local connection.
func (p *Pool) Cache() *cache.Cache { return p.local.Cache }

// User returns the name of the user that a rule impersonates, or "" if the rule acts as the engine.
func User(rule *rules.Rule) string {
	if rule.ServiceAccount.Name == "" {
		return ""
	}
	return "system:serviceaccount:" + rule.ServiceAccount.Namespace + ":" + rule.ServiceAccount.Name
}

// Connect returns the connection to a cluster, where "" is the local one. The user is impersonated only in the
// local cluster: in a remote one, the kubeconfig decides the identity.
func (p *Pool) Connect(ctx context.Context, cluster, user string) (*Connection, error) {
	switch {
	case cluster != "" && p.tenant != nil:
		return nil, errTenantRemote
	case cluster != "":
		return p.connectRemote(ctx, cluster)
	case user == "":
		return p.local, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	key := account{user: user, namespace: p.Tenant()}
	if p.accounts[key] == nil {
		client, err := p.Client.AsWithin(key.user, key.namespace)
		if err != nil {
			return nil, err
		}
		p.accounts[key] = p.newConnection(client, "")
		p.accounts[key].Cache.Quota = p.quotaLocked()
	}
	return p.accounts[key], nil
}

// Close sends the Events that are waiting, and stops the watches of every connection.
func (p *Pool) Close() {
	p.events.close()
	for _, conn := range p.connections() {
		conn.Cache.Close()
	}
	p.closing.Wait()
}

// Sizes returns the number of cached objects of each resource, and the number of watches, over all connections.
func (p *Pool) Sizes() (objects map[string]int, watches int) {
	objects = map[string]int{}
	for _, conn := range p.connections() {
		watches += conn.Cache.Watches()
		for resource, size := range conn.Cache.Sizes() {
			objects[resource] += size
		}
	}
	return objects, watches
}

// RequestLimits returns the limit of the engine's own concurrent requests to each cluster. The local one is "".
func (p *Pool) RequestLimits() map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	limits := map[string]int{"": p.local.Client.Limiter().Limit()}
	for cluster, conn := range p.remotes {
		limits[cluster] = conn.Client.Limiter().Limit()
	}
	return limits
}

func (p *Pool) connections() []*Connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := slices.AppendSeq([]*Connection{p.local}, maps.Values(p.accounts))
	return slices.AppendSeq(all, maps.Values(p.remotes))
}
