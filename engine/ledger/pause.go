package ledger

import (
	"context"
	"maps"
	"slices"
	"time"
)

// Pause stops a rule for a limited time during a Helm upgrade, so that the outgoing engine does not add back the
// finalizers that the pre-upgrade hook removes.
type Pause struct {
	// Revision is the hash of the revision to pause, whatever an engine's namespaces.
	// If it is empty, only Namespaces applies.
	Revision string    `json:"revision"`
	Until    time.Time `json:"until"`
	// Namespaces, if it is not nil, pauses every revision in an engine that also works in other namespaces.
	Namespaces []string `json:"namespaces,omitempty"`
}

// HoldsBack reports whether the pause applies to a revision in an engine that is confined to the given namespaces.
// Nil means all namespaces. It does not look at Until.
func (p Pause) HoldsBack(revision string, namespaces []string) bool {
	isOutside := func(namespace string) bool { return !slices.Contains(p.Namespaces, namespace) }
	worksOutside := namespaces == nil || slices.ContainsFunc(namespaces, isOutside)
	return p.Revision == revision || p.Namespaces != nil && worksOutside
}

// Pauses returns the pauses by rule name, including expired ones.
func (l *Ledger) Pauses() map[string]Pause { return maps.Clone(l.store.get(instanceKey).pauses) }

// SetPause records a rule's pause in the instance's Secret, which running engines watch. A pause without Until
// removes the record. SetPause does nothing if the instance has no identity.
func (l *Ledger) SetPause(ctx context.Context, rule string, pause Pause) error {
	pause.Until = pause.Until.UTC()
	return l.store.modify(ctx, instanceKey, func(c *content) {
		c.pauses = withValue(c.pauses, rule, pause, pause.Until.IsZero() || c.identity.ID == "")
	})
}
