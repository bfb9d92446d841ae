package live

import "windvane.dev/windvane/engine/object"

// ParentProgress says how far the watches of the rule's parents have come. It leaves out a kind that is not served,
// and a filtered watch. That serves no hook, and must not stand in for the watch of another revision which has some.
func (c *RuleCache) ParentProgress() (all []object.Progress) {
	for _, watch := range c.parents.byKind {
		if subscription, _ := watch.state(); subscription != nil && !subscription.Filtered() {
			all = append(all, c.group.events.holdBack(watch, subscription.Progress())...)
		}
	}
	return all
}
