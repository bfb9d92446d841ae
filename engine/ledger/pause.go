package ledger

import (
	"context"
	"maps"
	"slices"
	"time"
)

// Pause holds back what an upgrade is about to replace, until a time.
type Pause struct {
	// Revision, unless empty, is held back in every engine.
	Revision string    `json:"revision"`
	Until    time.Time `json:"until"`
	// Namespaces, unless nil, holds back every revision in an engine that works outside them.
	Namespaces []string `json:"namespaces,omitempty"`
}

// HoldsBack reports whether the pause is about a revision in an engine that is confined to some namespaces, where nil is all.
func (p Pause) HoldsBack(revision string, namespaces []string) bool {
	outside := namespaces == nil || slices.ContainsFunc(namespaces, func(name string) bool { return !slices.Contains(p.Namespaces, name) })
	return p.Revision == revision || p.Namespaces != nil && outside
}

// Pauses gives the pauses by rule, those that have run out included.
func (l *Ledger) Pauses() map[string]Pause { return maps.Clone(l.state("").pauses) }

// SetPause records a rule's pause in the instance's Secret, which live engines
// watch. The zero Pause removes it. Like Stop, it needs an identity to have any effect.
func (l *Ledger) SetPause(ctx context.Context, rule string, pause Pause) error {
	pause.Until = pause.Until.UTC()
	return l.modify(ctx, "", func(c *content) {
		pauses := map[string]Pause{}
		maps.Copy(pauses, c.pauses)
		if pauses[rule] = pause; pause.Until.IsZero() {
			delete(pauses, rule)
		}
		if c.pauses = pauses; len(pauses) == 0 || c.identity.ID == "" {
			c.pauses = nil
		}
	})
}
