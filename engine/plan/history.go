package plan

import (
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
)

// history is what an instance knows of a rule.
type history struct {
	// entry includes what the rule inherits from its former name.
	entry ledger.Entry
	// previous is the revision that the rule takes the place of: the last good one or, if aborts is true, the candidate
	// of a rollout. It is nil if there is none, or if textUnknown is true.
	previous *rules.Rule
	// aborts is true if the rule is the stable revision of a rollout that is under way.
	aborts bool
	// textUnknown is true if there is a previous revision, and the instance does not publish its text.
	textUnknown bool
	// running holds the revisions that may have written the children, as far as their texts are known.
	// someUnknown is true if it lacks one.
	running     []*rules.Rule
	someUnknown bool
	// writesSecrets is true if one whose text is not known may have put Secret values into them.
	writesSecrets bool
}

func (in Instance) history(rule *rules.Rule) history {
	if in.Ledger == nil {
		// Without even a status, a revision of which nothing is known may have written the children.
		return history{entry: ledger.Entry{Name: rule.Name}, writesSecrets: in.Keyless}
	}
	h := history{entry: in.Ledger.Inheritance(rule.Name, rule.Formerly)}
	// A renamed rule has no revision of its own until it has run.
	last := h.entry
	if last.GoodRevision == "" {
		last, _ = in.Ledger.Entry(rule.Formerly)
	}
	// The revisions that run, with the stable one first.
	revisions, texts := []string{last.GoodRevision}, []*rules.Rule{last.Rule()}
	if last.Rollout.IsActive() {
		revisions, texts = append(revisions, last.Rollout.Candidate), append(texts, last.CandidateRule())
		h.aborts = rule.Revision == last.GoodRevision
	}
	for i, revision := range revisions {
		if texts[i] == nil && revision == rule.Revision {
			texts[i] = rule
		}
		unpublished := texts[i] == nil && revision != "" && in.published != nil
		if unpublished {
			published, _ := in.published.Rule(last.Name)
			h.someUnknown, h.writesSecrets = true, published.WritesSecrets
		} else if texts[i] != nil {
			h.running = append(h.running, texts[i])
		}
		if i == 0 || h.aborts {
			h.previous, h.textUnknown = texts[i], unpublished
		}
	}
	return h
}

// reporter returns the reporter for a revision that follows this history.
func (h history) reporter(rule *rules.Rule, signer *marks.Signer) *reporter {
	r := newReporter(rule, h.running, signer)
	r.hideBefore = h.writesSecrets
	return r
}

// RunningRevisions returns the revisions of a rule that the instance runs, and whether those are known to be all.
func (in Instance) RunningRevisions(rule *rules.Rule) (running []*rules.Rule, complete bool) {
	h := in.history(rule)
	return h.running, in.Ledger != nil && !h.someUnknown
}
