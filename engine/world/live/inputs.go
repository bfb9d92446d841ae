package live

import (
	"context"
	"slices"
)

// Inputs are the watches of a revision's parents and look-ups, from which it works out what should exist.
type Inputs struct{ watches []*managedWatch }

// Inputs returns the watches of the rule's parents and look-ups.
func (c *RuleCache) Inputs() Inputs {
	return Inputs{watches: slices.Concat(c.parents.all(), c.lookups.all())}
}

// CatchUpWith waits until the watches show every change that those of another revision have shown, or until the
// context ends. It leaves out a watch that is not working, because no pass can read that.
func (in Inputs) CatchUpWith(ctx context.Context, other Inputs) {
	for _, own := range in.watches {
		for _, theirs := range other.watches {
			if own.cluster != theirs.cluster || own.kind.GroupKind() != theirs.kind.GroupKind() {
				continue
			}
			next, nextErr := own.state()
			previous, previousErr := theirs.state()
			if nextErr == nil && previousErr == nil {
				previous.HandOver(ctx, next, func() {})
			}
		}
	}
}
