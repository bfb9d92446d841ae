package expression

import "windvane.dev/windvane/rules/fields"

// A child with once: true may be gone while the rule still asks how it ended. Expressions then see a stand-in for it,
// which has one of these outcomes in status[OutcomeField].
const (
	OutcomeField   = "windvane.dev/outcome"
	OutcomeReady   = "ready"
	OutcomeFailed  = "failed"
	OutcomeUnknown = "unknown"
)

// IsStandIn reports whether a value stands for a child that is gone.
func IsStandIn(value any) bool { return fields.Path{"status", OutcomeField}.Get(value) != nil }

func standInHealth(standIn map[string]any) health {
	outcome := textAt(standIn, "status", OutcomeField)
	if outcome == OutcomeFailed {
		return healthFailed
	}
	return readyIf(outcome == OutcomeReady)
}
