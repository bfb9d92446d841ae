package supervisor

import (
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/rules"
)

// ruleEntry reads and writes one rule's entry in the ledger. It belongs to the supervisor's goroutine.
type ruleEntry struct {
	ledger ledgerStore
	name   string
	// last is the entry as it was last read or written. If someone deletes the entry's Secret, last keeps the last good
	// revision, and the next update restores the Secret from it.
	last ledger.Entry
}

// reload updates last from the ledger's copy in memory, unless that would lose the last good revision.
func (e *ruleEntry) reload() {
	if entry, stored := e.ledger.Entry(e.name); stored && (entry.Text != "" || e.last.Text == "") {
		e.last = entry
	}
}

// update applies a change to the entry, and writes it if that makes a difference.
func (e *ruleEntry) update(term *LeaderTerm, change func(*ledger.Entry)) error {
	defer e.reload()
	return e.ledger.Update(term.WriteCtx, e.name, func(entry *ledger.Entry) {
		if entry.Text == "" && e.last.Text != "" {
			sinceDeletion := *entry
			*entry = e.last
			entry.Inherit(sinceDeletion)
		}
		change(entry)
	})
}

// withFormer returns the stored entry, merged with that of the rule that spec.formerly names.
func (e *ruleEntry) withFormer(rule *rules.Rule) ledger.Entry {
	return e.ledger.Inheritance(e.name, rule.Formerly)
}

// lastOrFormer returns the entry that has the rule's last good text: its own, or that of the rule which spec.formerly
// names, until the rule has started under its new name. rule may be nil.
func (e *ruleEntry) lastOrFormer(rule *rules.Rule) ledger.Entry {
	if e.last.Text != "" || rule == nil || rule.Formerly == "" {
		return e.last
	}
	former, _ := e.ledger.Entry(rule.Formerly)
	return former
}

// approval returns what people have asked of the rule with `windvane approve` and `windvane rollout`.
func (e *ruleEntry) approval() ledger.Approval { return e.ledger.Approval(e.name) }

func (e *ruleEntry) changeApproval(term *LeaderTerm, change func(*ledger.Approval)) error {
	return e.ledger.ChangeApproval(term.WriteCtx, e.name, change)
}
