package ledger

import (
	"context"
	"maps"

	"windvane.dev/windvane/engine/rollout/progress"
)

// Approval is what `windvane approve` has let go for one rule. The engine removes it once it has acted on it.
type Approval struct {
	// Revision is a held revision that may start.
	Revision string `json:"revision,omitempty"`
	// Deletes is the Digest of held deletes that may be made.
	Deletes string `json:"deletes,omitempty"`
	// Rollout is what `windvane rollout` has asked for.
	Rollout progress.Command `json:"rollout,omitzero"`
}

// Approval returns the approval of a rule, which is zero if there is none.
func (l *Ledger) Approval(rule string) Approval { return l.store.get(instanceKey).approvals[rule] }

// ChangeApproval changes the approval of a rule in the instance's Secret, which running engines watch.
func (l *Ledger) ChangeApproval(ctx context.Context, rule string, change func(*Approval)) error {
	return l.store.modify(ctx, instanceKey, func(c *content) {
		approval := c.approvals[rule]
		change(&approval)
		c.approvals = withValue(c.approvals, rule, approval, approval == Approval{} || c.identity.ID == "")
	})
}

// withValue returns a copy of a map with a key set, or with it removed. An empty result is nil, as it is when decoded.
func withValue[V any](entries map[string]V, key string, value V, remove bool) map[string]V {
	changed := map[string]V{}
	maps.Copy(changed, entries)
	changed[key] = value
	if remove {
		delete(changed, key)
	}
	if len(changed) == 0 {
		return nil
	}
	return changed
}
