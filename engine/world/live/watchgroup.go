package live

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world/route"
)

// watchGroup holds what the watches of one RuleCache share: their identity, their lifetime and their driver.
type watchGroup struct {
	pool *clusters.Pool
	// user is the service account that the rule impersonates, or empty.
	user           string
	onHealthChange func()

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	// driver is nil while nothing acts on events: on a standby, before a revision is admitted, and in a dry run.
	driver atomic.Pointer[activeDriver]
	// events hands the events of all the watches to the driver.
	events  dispatcher
	remotes remoteClusters
	// remoteIndex follows the child watches.
	remoteIndex remoteIndex

	mu sync.Mutex
	// blocked holds the parents whose last pass met a failed watch, an unreachable cluster or a missing permission.
	blocked map[object.Ref]bool
}

// activeDriver is the Driver that a RuleCache currently reports to.
type activeDriver struct {
	route.Router
	record func(context.Context, ledger.ChildScope) error
}

func newWatchGroup(pool *clusters.Pool, plan watchPlan, onHealthChange func()) *watchGroup {
	g := &watchGroup{pool: pool, user: plan.user, blocked: map[object.Ref]bool{}}
	g.remoteIndex.counts = map[string][]scopeCount{}
	g.onHealthChange = func() {
		g.remoteIndex.invalidate()
		if onHealthChange != nil {
			onHealthChange()
		}
	}
	g.events = dispatcher{group: g, rule: plan.rule.Name, detached: plan.mayRouteSlowly()}
	g.remotes = remoteClusters{group: g, parked: map[*managedWatch]context.Context{}}
	ctx, cancel := context.WithCancel(pool.Context())
	g.ctx = ctx
	stopListening := pool.OnSecretChange(g.remotes.onSecret)
	g.cancel = func() {
		stopListening()
		cancel()
	}
	return g
}

// connect returns the connection to a cluster with the rule's identity.
func (g *watchGroup) connect(ctx context.Context, cluster string) (*clusters.Connection, error) {
	return g.pool.Connect(ctx, cluster, g.user)
}

func (g *watchGroup) setBlocked(parent object.Ref, blocked bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if blocked {
		g.blocked[parent] = true
	} else {
		delete(g.blocked, parent)
	}
}

// retryBlocked enqueues the blocked parents at once, so that they do not sit out their backoff after a recovery.
func (g *watchGroup) retryBlocked() {
	g.mu.Lock()
	parents := slices.Collect(maps.Keys(g.blocked))
	clear(g.blocked)
	g.mu.Unlock()
	if driver := g.driver.Load(); driver != nil {
		driver.RequestPasses(parents...)
	}
}
