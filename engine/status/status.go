// Package status is what people may know about an instance without reading its Secrets: the state of each rule, its
// counts, and the objects that are not reconciled.
//
// The leader publishes it in ConfigMaps, through a [Publisher], and commands get it from [Read]. The engine never acts
// on what these ConfigMaps hold, so whoever can edit them can mislead a reader but cannot change what a rule does.
package status

import (
	"slices"
	"strings"
	"time"

	"windvane.dev/windvane/engine/ledger"
)

// Starting is the state of a new rule that has been loaded, but has not been started or refused yet.
const Starting = "Starting"

// Instance is the status of one instance.
type Instance struct {
	Name      string `json:"name"`
	Namespace string `json:"-"`
	Settings
	Sources
	// Rules is sorted by name.
	Rules []Rule `json:"-"`
	// FromLedger is true if the published status was missing or could not be read, so that the ledger was read instead.
	// Only the Entry of each rule is then known.
	FromLedger bool `json:"-"`
}

// Settings holds the engine's flags that decide what its rules do.
type Settings struct {
	// Namespaces is nil for an instance that works in all of them.
	Namespaces []string `json:"namespaces,omitempty"`
	MaxDeletes int      `json:"maxDeletes"`
}

// Sources describes what the engine last read from its sources of rules.
type Sources struct {
	// ConfigMaps is the DigestOf the files in the rule ConfigMaps. It is empty if the engine reads no ConfigMaps.
	ConfigMaps string `json:"configMaps,omitempty"`
	// Problems holds the errors of sources and files that cannot be read or parsed, and so may hide rules.
	Problems []string `json:"problems,omitempty"`
}

// Rule is the status of one rule.
type Rule struct {
	// Entry is the rule's ledger entry, without Finalized. Each of its texts is empty unless Texts has that revision.
	ledger.Entry
	// Starting is a revision that has been loaded, but not started or refused yet. State is that of the one before.
	Starting string `json:"starting,omitempty"`
	// Busy is true while the rule is working through a new revision, or through a backlog of events.
	Busy bool `json:"busy,omitempty"`
	// Unreconciled lists the objects whose last pass failed or waits, as Summarize selects and sorts them. Omitted
	// counts those that it leaves out.
	Unreconciled []Object `json:"unreconciled,omitempty"`
	Omitted      int      `json:"omitted,omitempty"`
	NotReady     NotReady `json:"notReady,omitzero"`
	// Texts holds the texts of Revisions, by revision. It has only those that were in the engine's namespace for its
	// readers to see, because a file may hold credentials.
	Texts map[string]string `json:"texts,omitempty"`
	// WritesSecrets is true unless the revisions that run are known to put no Secret data in what they write.
	WritesSecrets bool `json:"writesSecrets,omitempty"`
}

// NotReady describes the objects that are reconciled, but to which their rule gives a Ready condition that is not true.
type NotReady struct {
	Count int `json:"count"`
	// Objects holds those that have been so the longest, up to MaxObjects.
	Objects []Object `json:"objects,omitempty"`
}

// Object is a watched object that is not reconciled, or not ready. It holds no Secret value.
type Object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// Reason is Failed, Conflict, Stalled, Waiting, Finalizing or NotReady.
	Reason string `json:"reason"`
	// Action names the action at which the pass stopped, if any.
	Action  string `json:"action,omitempty"`
	Message string `json:"message"`
	// Since is when passes began to stop at this action for this reason. A wait that stalls keeps its start.
	Since time.Time `json:"since"`
}

// Rule returns the rule of this name, and whether there is one.
func (in *Instance) Rule(name string) (Rule, bool) {
	i := slices.IndexFunc(in.Rules, func(r Rule) bool { return r.Name == name })
	if i < 0 {
		return Rule{}, false
	}
	return in.Rules[i], true
}

// Ledger returns the rules' entries as a ledger that has no identity, and must not be written.
func (in *Instance) Ledger() *ledger.Ledger {
	var entries []ledger.Entry
	for i := range in.Rules {
		if in.Rules[i].State != Starting {
			entries = append(entries, in.Rules[i].Entry)
		}
	}
	return ledger.InMemory(in.Name, entries)
}

// NeedsAttention reports whether the rule's state means that it does not do what its newest text says, and will not
// unless someone acts.
func (r Rule) NeedsAttention() bool {
	fine := []string{ledger.Running, ledger.RollingOut, ledger.Suspended, ledger.Removed, Starting}
	return !slices.Contains(fine, r.State)
}

// isTenants reports whether the rule is a tenant's. The name of such a rule begins with its namespace.
func (r Rule) isTenants() bool { return strings.Contains(r.Name, "/") }

// Revisions returns the last good revision, the newest one, and the candidate of a rollout. Some may be the same.
func (r Rule) Revisions() []string {
	if r.Rollout == nil {
		return []string{r.GoodRevision, r.Revision}
	}
	return []string{r.GoodRevision, r.Revision, r.Rollout.Candidate}
}

// fillTexts sets the texts of the entry from Texts.
func (r *Rule) fillTexts() {
	r.Text = r.Texts[r.GoodRevision]
	if r.Rollout != nil {
		r.CandidateText = r.Texts[r.Rollout.Candidate]
	}
	if r.HoldsRevision() {
		r.HeldText = r.Texts[r.Revision]
	}
}

// RuleOf returns the status that a ledger entry gives, without what is secret in that.
func RuleOf(entry ledger.Entry) Rule {
	entry.Text, entry.CandidateText, entry.HeldText, entry.Finalized = "", "", "", ""
	switch {
	case !entry.RemovedAt.IsZero():
		entry.State = ledger.Removed
	case entry.State == "":
		entry.State = Starting
	}
	return Rule{Entry: entry, WritesSecrets: true}
}
