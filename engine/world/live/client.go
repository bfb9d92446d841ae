package live

import (
	"slices"
	"sync"
	"sync/atomic"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/engine/world/route"
)

// Client is the world.World of one work item. It reads from the rule's watches, and writes to the API servers.
type Client struct {
	// Stopping, once closed, makes the client refuse all work that the next leader can do instead.
	Stopping <-chan struct{}

	cache  *RuleCache
	parent object.Ref
	// queries holds the look-up queries of this work item.
	queries route.Queries
	// blocked is true once the work item has met an error that only a recovery or a new permission can end.
	blocked  atomic.Bool
	warnings kube.HeldWarnings
	// outside is set once the work item has read its parent past a filtered watch.
	outside atomic.Pointer[outsiders]

	mu sync.Mutex
	// remoteScopes holds the watches of the scopes in remote clusters in which the work item may have written.
	remoteScopes []*managedWatch
}

// ClientFor returns the client for one work item of a parent. Call End when the work item is done.
func (c *RuleCache) ClientFor(parent object.Ref) *Client { return &Client{cache: c, parent: parent} }

// End finishes the work item. If it ran a complete pass, the parent stops depending on what only earlier passes
// looked up.
func (c *Client) End(passed bool) {
	for _, watch := range c.remoteScopes {
		watch.occupancy.endWrite(c.blocked.Load())
	}
	if outside := c.cache.parents.outsiders[c.parent.Kind.GroupKind()]; outside != nil {
		outside.review(c.parent)
	}
	if !passed {
		return
	}
	c.cache.lookups.queries.Replace(c.parent, c.queries)
	if !c.blocked.Load() {
		c.cache.group.setBlocked(c.parent, false)
	}
}

// ShowWarnings shows the API server's warnings about the work item's writes, each as redact rewrites it.
func (c *Client) ShowWarnings(redact func(text string) string) { c.warnings.Release(redact) }

// beginRemoteWrite notes that the work item is about to write in the scope of a watch of a remote cluster.
func (c *Client) beginRemoteWrite(watch *managedWatch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.remoteScopes, watch) {
		c.remoteScopes = append(c.remoteScopes, watch)
		watch.occupancy.beginWrite()
	}
}

// noteBlocked inspects an error that is about to be returned to the pass. If a recovery could end it, the parent is
// registered for a retry at that moment. An unreachable cluster or unserved kind becomes a *world.UnavailableError.
func (c *Client) noteBlocked(err error) error {
	if err == nil {
		return nil
	}
	cannotReach := is[*kube.UnreachableError](err) || is[*kube.NotServedError](err)
	if cannotReach && !is[*world.UnavailableError](err) {
		err = &world.UnavailableError{Err: err}
	}
	recoverable := is[*world.UnavailableError](err) || is[*kube.DeniedError](err)
	if recoverable && !c.blocked.Swap(true) && c.cache.group.driver.Load() != nil {
		c.cache.group.setBlocked(c.parent, true)
	}
	return err
}

// checkInside returns an error for an object outside the instance's --namespaces, or outside a tenant's namespace.
func (c *Client) checkInside(ref object.Ref) error { return c.cache.group.pool.CheckInside(ref) }
