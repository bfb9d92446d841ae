package live

import (
	"context"
	"maps"
	"slices"
	"time"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world/route"
	"windvane.dev/windvane/rules"
)

// RuleCache holds the watches of one revision of a rule. It is safe for concurrent use.
type RuleCache struct {
	plan  watchPlan
	group *watchGroup

	parents    *parentWatches
	finalizers *finalizerWatches
	children   *childWatches
	lookups    *lookupWatches
	denied     *deniedPermissions
}

// Options adapts a RuleCache to its user. The zero value suits the running engine.
type Options struct {
	// OnHealthChange, if set, is called whenever the result of Health may have changed. It must not block.
	OnHealthChange func()
	// AsCaller makes every request with the pool's own identity, even if the rule names a service account.
	AsCaller bool
	// Only, if set, is the one parent that the cache serves. It is then watched by name, children are watched only
	// in its namespace where the rule allows that, and a look-up is not watched until it is first used.
	Only *object.Ref
	// WholeObjects caches every field of looked-up objects and children, and not only those that the rule reads.
	WholeObjects bool
}

// Driver connects a RuleCache to the runner and the work queue that act on its events.
type Driver struct {
	Runner *runner.Runner
	// Enqueue adds a parent to the work queue. Fresh is false for start-up and bulk work, which may wait.
	Enqueue func(ref object.Ref, fresh bool)
	Now     func() time.Time
	// Record stores a child scope in the ledger. It is called before each write that leaves marks there.
	Record func(context.Context, ledger.ChildScope) error
}

// NewRuleCache starts the watches that a rule needs, and those of the scopes in its ledger entry.
// It does not wait for them: see Sync and Health.
func NewRuleCache(pool *clusters.Pool, rule *rules.Rule, entry ledger.Entry, options Options) *RuleCache {
	pool = pool.For(rule)
	defer pool.BatchWatches()()
	plan := newWatchPlan(&pool.Config, rule, options)
	group := newWatchGroup(pool, plan, options.OnHealthChange)
	c := &RuleCache{
		plan:       plan,
		group:      group,
		finalizers: &finalizerWatches{plan: plan, group: group, watches: map[ledger.FinalizerScope]*managedWatch{}},
		children:   startChildWatches(plan, group),
		denied:     &deniedPermissions{group: group, lastDenied: map[denial]time.Time{}},
	}
	c.parents = startParentWatches(plan, group, c.children, len(entry.Finalizers) > 0, c.fetchNamespace)
	c.lookups = startLookupWatches(plan, group, c.parents)
	c.Follow(entry)
	return c
}

// fetchNamespace reads a Namespace from the API server. It returns nil if that fails.
func (c *RuleCache) fetchNamespace(name string) *object.Object {
	namespace, _ := c.ClientFor(object.Ref{}).getNamespace(c.group.ctx, name)
	return namespace
}

// Close stops all watches. The driver receives nothing after Close returns.
func (c *RuleCache) Close() {
	c.group.cancel()
	c.group.running.Wait()
}

// Follow starts a watch for each scope in a ledger entry that has none yet. These are the scopes in which this or
// an earlier revision may have left children or finalizers.
func (c *RuleCache) Follow(entry ledger.Entry) {
	children, finalizers := c.plan.recordedScopes(entry)
	c.children.dropRemoved(children)
	for _, scope := range children {
		c.children.ensure(scope, false).recorded.Store(true)
	}
	for _, scope := range finalizers {
		c.finalizers.ensure(scope)
	}
}

// Drive sends all further events to a driver, or drops them if it is nil.
// A new driver first receives the objects that are in the cache already.
func (c *RuleCache) Drive(driver *Driver) {
	if driver == nil {
		c.group.driver.Store(nil)
		return
	}
	router := route.Router{Runner: driver.Runner, Lookups: c.lookups.queries, Enqueue: driver.Enqueue, Now: driver.Now}
	// Of the ConfigMaps, those of the engine's status are always hidden.
	watchesConfigMaps := slices.ContainsFunc(c.plan.rule.Watch, func(source *rules.Source) bool {
		return source.Kind == kube.ConfigMaps().Kind
	})
	if pool := c.group.pool; pool.Namespaces != nil || pool.Scope != nil || watchesConfigMaps {
		router.Visible = pool.Visible
	}
	c.group.driver.Store(&activeDriver{Router: router, record: driver.Record})
	for _, watch := range c.watches() {
		if _, err := watch.state(); err == nil {
			watch.replay()
		}
	}
	for _, outside := range c.parents.outsiders {
		outside.recheck()
	}
}

// watches returns every watch of the rule, parents first.
func (c *RuleCache) watches() []*managedWatch {
	return slices.Concat(c.parents.all(), c.parents.searches(), c.children.all(), c.finalizers.all(), c.lookups.all())
}

// leavesMarks reports whether a parent that does not match can have anything to clean up. If not, it makes no
// difference whether a parent has been deleted or has only left a filtered watch.
func (c *RuleCache) leavesMarks() bool {
	rule := c.plan.rule
	return rule.Finalizer != nil || rule.KeepsReceipts() || rule.Rollout != nil ||
		len(c.children.all())+len(c.finalizers.all()) > 0
}

// ChildScopes returns the scopes in which the rule may have children, as far as this process knows, and those
// that were empty when their cluster was removed. Follow forgets the latter once the ledger has.
func (c *RuleCache) ChildScopes() (inUse, removed []ledger.ChildScope) { return c.children.scopes() }

// FinalizerScopes returns the kinds and namespaces in which the rule may add its finalizer.
func (c *RuleCache) FinalizerScopes() []ledger.FinalizerScope { return c.plan.finalizerScopes() }

// StaticChildScopes returns the kinds and namespaces in which the rule creates children unconditionally.
func (c *RuleCache) StaticChildScopes() []ledger.ChildScope { return c.plan.staticChildScopes() }

// DropEmptyScopes stops watching, and returns, the scopes that only earlier revisions used and in which the rule has
// nothing left. The caller can then remove them from the ledger.
func (c *RuleCache) DropEmptyScopes(runner *runner.Runner) ([]ledger.ChildScope, []ledger.FinalizerScope) {
	return c.children.dropEmpty(runner), c.finalizers.dropEmpty()
}

// Candidates returns the parents for which a runner would run a pass. The value is true for a parent that has the
// rule's finalizer, a child or a patch, and which therefore has something to lose.
func (c *RuleCache) Candidates(runner *runner.Runner) map[object.Ref]bool {
	candidates := map[object.Ref]bool{}
	add := func(parent object.Ref, hasMarks bool) {
		if c.group.pool.Visible(parent) {
			candidates[parent] = candidates[parent] || hasMarks
		}
	}
	for _, outside := range c.parents.outsiders {
		for _, parent := range outside.candidates(runner) {
			add(parent, true)
		}
	}
	for _, watch := range slices.AppendSeq(c.finalizers.all(), maps.Values(c.parents.byKind)) {
		watch.each(func(o *object.Object) {
			if runner.Concerns(o, c.parents.namespaces.namespaceLabels) {
				add(runner.Key(o.Ref), runner.HasFinalizer(o))
			}
		})
	}
	for _, watch := range c.children.all() {
		watch.each(func(o *object.Object) {
			for _, parent := range runner.Parents(o) {
				add(parent, true)
			}
		})
	}
	return candidates
}
