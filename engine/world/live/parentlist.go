package live

import (
	"context"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
)

// Parents implements world.Reader.
func (c *Client) Parents(context.Context) (refs []object.Ref, _ error) {
	parents := c.cache.parents
	for _, watch := range parents.all() {
		if _, err := watch.state(); err != nil {
			return nil, watch.unavailable(err)
		}
	}
	for _, query := range pass.SourceQueries(c.cache.plan.rule) {
		parents.byKind[query.Kind.GroupKind()].each(func(o *object.Object) {
			if query.Matches(o, parents.namespaces.namespaceLabels) && c.cache.group.pool.Visible(o.Ref) {
				refs = append(refs, o.Ref)
			}
		})
	}
	return refs, nil
}
