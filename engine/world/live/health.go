package live

import (
	"context"
	"errors"
	"slices"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/kube"
)

// Health summarizes the state of a rule's watches and permissions in the local cluster.
type Health struct {
	// Pending is true while some watch has neither synced nor failed.
	Pending bool
	// Blocked is the error of a watch without which the rule cannot start.
	Blocked error
	// Denied names a permission that the rule needs and does not have.
	Denied error
	// Unwatched is the 403 of a watch that only earlier revisions needed. What they left there cannot be pruned.
	Unwatched error
	// Outside names the namespaces of the rule's watch that --namespaces leaves out. It is nil unless the rule has others
	// to work in. If it has none, Denied says so.
	Outside error
}

// Health returns the current state. Of several errors it always picks the same, so the rule's status does not flap.
func (c *RuleCache) Health() (health Health) {
	health.Denied = c.denied.err()
	if all, err := c.plan.outsideNamespaces(); all {
		health.Denied = err
	} else {
		health.Outside = err
	}
	health.Pending = c.parents.awaitsSearch()
	for _, watch := range c.watches() {
		_, err := watch.state()
		denied := is[*kube.DeniedError](err)
		switch {
		case err == nil || watch.cluster != "":
		case errors.Is(err, cache.ErrNotSynced):
			health.Pending = true
		case watch.required:
			health.Blocked = firstByText(health.Blocked, err)
		case denied && watch.leftover:
			health.Unwatched = firstByText(health.Unwatched, err)
		case denied && !watch.speculative():
			health.Denied = firstByText(health.Denied, err)
		}
	}
	return health
}

// Syncing reports whether some watch, in any cluster, has neither synced nor failed yet.
func (c *RuleCache) Syncing() bool {
	return slices.ContainsFunc(c.watches(), func(watch *managedWatch) bool { return !isClosed(watch.settled) })
}

// Sync waits until every watch has synced or failed. It returns the error of one without which the rule cannot start.
func (c *RuleCache) Sync(ctx context.Context) error {
	// The watch of a parent may start a search as it syncs.
	for _, watches := range []func() []*managedWatch{c.parents.all, c.watches} {
		for _, watch := range watches() {
			select {
			case <-watch.settled:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
	return c.Health().Blocked
}

// firstByText returns the error whose message sorts first. Only a may be nil.
func firstByText(a, b error) error {
	if a == nil || b.Error() < a.Error() {
		return b
	}
	return a
}

// is reports whether err is, or wraps, an error of type E.
func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
