package live

import "windvane.dev/windvane/engine/object"

// ParentProgress says how far the watches of the rule's parents have come. It leaves out a kind that is not served.
func (c *RuleCache) ParentProgress() (all []object.Progress) {
	for _, watch := range c.parents.byKind {
		if subscription, _ := watch.state(); subscription != nil {
			all = append(all, c.group.events.holdBack(watch, subscription.Progress())...)
		}
	}
	return all
}
