package plan

import (
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
)

// deployed is what an instance already runs of a rule that is being planned.
type deployed struct {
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

func (in Instance) deployed(rule *rules.Rule) deployed {
	if in.Ledger == nil {
		// Without even a status, a revision of which nothing is known may have written the children.
		return deployed{entry: ledger.Entry{Name: rule.Name}, writesSecrets: in.Keyless}
	}
	d := deployed{entry: in.Ledger.Inheritance(rule.Name, rule.Formerly)}
	// A renamed rule has no revision of its own until it has run.
	last := d.entry
	if last.GoodRevision == "" {
		last, _ = in.Ledger.Entry(rule.Formerly)
	}
	// The revisions that run, with the stable one first.
	revisions, texts := []string{last.GoodRevision}, []*rules.Rule{last.Rule()}
	if last.Rollout.IsActive() {
		revisions, texts = append(revisions, last.Rollout.Candidate), append(texts, last.CandidateRule())
		d.aborts = rule.Revision == last.GoodRevision
	}
	for i, revision := range revisions {
		if texts[i] == nil && revision == rule.Revision {
			texts[i] = rule
		}
		unpublished := texts[i] == nil && revision != "" && in.published != nil
		if unpublished {
			published, _ := in.published.Rule(last.Name)
			d.someUnknown, d.writesSecrets = true, published.WritesSecrets
		} else if texts[i] != nil {
			d.running = append(d.running, texts[i])
		}
		if i == 0 || d.aborts {
			d.previous, d.textUnknown = texts[i], unpublished
		}
	}
	return d
}

// reporter returns the reporter for a revision that replaces the deployed ones.
func (d deployed) reporter(rule *rules.Rule, signer *marks.Signer) *reporter {
	r := newReporter(rule, d.running, signer)
	r.hideBefore = d.writesSecrets
	return r
}

// RunningRevisions returns the revisions of a rule that the instance runs, and whether those are known to be all.
func (in Instance) RunningRevisions(rule *rules.Rule) (running []*rules.Rule, complete bool) {
	d := in.deployed(rule)
	return d.running, in.Ledger != nil && !d.someUnknown
}

// stableRules returns the last good revision of each rule that the instance runs, as far as its text is known.
func (in Instance) stableRules() (running []*rules.Rule) {
	for _, entry := range in.entries() {
		if rule := entry.Rule(); rule != nil && entry.RemovedAt.IsZero() {
			running = append(running, rule)
		}
	}
	return running
}

// RulesFor returns the revision of each rule that an object runs, as far as its text is known. That is the candidate if
// a rollout has moved the object.
func (in Instance) RulesFor(o *object.Object) (running []*rules.Rule) {
	for _, entry := range in.entries() {
		rule, candidate := entry.Rule(), entry.CandidateRule()
		switch {
		case entry.HasMoved(o, in.signer()):
			rule = candidate
		case rule != nil && candidate != nil && entry.Rollout.IsActive():
			rule = rule.WithSettingsOf(candidate)
		}
		if rule != nil && entry.RemovedAt.IsZero() {
			running = append(running, rule)
		}
	}
	return running
}

// unpublishedRules names the rules that RulesFor leaves out because their text is only in the ledger's Secrets.
func (in Instance) unpublishedRules(o *object.Object) (names []string) {
	for _, entry := range in.entries() {
		text := entry.Text
		if entry.HasMoved(o, in.signer()) {
			text = entry.CandidateText
		}
		if in.Keyless && entry.GoodRevision != "" && text == "" && entry.RemovedAt.IsZero() {
			names = append(names, entry.Name)
		}
	}
	return names
}

// describeRevision says which revision the instance runs for an object, or returns "" if that is simply this one.
func (in Instance) describeRevision(entry ledger.Entry, rule *rules.Rule, o *object.Object) string {
	stable := entry.GoodRevision
	switch {
	case entry.HasMoved(o, in.signer()):
		return "the rollout has moved this object from revision " + stable + " to " + entry.Rollout.Candidate
	case entry.Rollout.IsActive():
		return "the rollout of revision " + entry.Rollout.Candidate + " has not moved this object, which runs " + stable
	case stable != "" && stable != rule.Revision:
		return "the instance runs another revision, " + stable
	}
	return ""
}
