package ledger

import (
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
