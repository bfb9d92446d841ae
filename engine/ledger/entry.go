package ledger

import (
	"slices"
	"strings"
	"time"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass/deleteguard"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/rules"
)

const (
	// maxMessage is the length at which a message is cut, so that a long one cannot make an entry too large to
	// store.
	maxMessage = 8 << 10
	ellipsis   = "..."
)

// The states of a rule.
const (
	Running    = "Running"
	Waiting    = "Waiting"
	Forbidden  = "Forbidden"
	Invalid    = "Invalid"
	Held       = "Held"
	RollingOut = "RollingOut"
	Halted     = "Halted"
	Suspended  = "Suspended"
	Removed    = "Removed"
)

// Identity distinguishes an instance from every other, including another with the same name.
type Identity struct {
	ID string
	// Key signs marks and receipts.
	Key []byte
}

// Entry is what the ledger stores about one rule.
type Entry struct {
	Name string `json:"name"`
	// Origin is the --rules path that the rule came from, or "configmaps".
	Origin string `json:"origin,omitempty"`
	// Source is the rule's file, or its ConfigMap and key.
	Source string `json:"source,omitempty"`
	// Text is the rule's last good YAML, and GoodRevision is the revision of that text.
	Text         string `json:"-"`
	GoodRevision string `json:"goodRevision,omitempty"`
	// GoodSince is when the last good revision began to run for all objects.
	GoodSince time.Time `json:"goodSince,omitzero"`
	// Rollout is set while a candidate replaces the last good revision in steps, and after that has been aborted. It is
	// never changed in place. CandidateText is the candidate's YAML.
	Rollout       *progress.Rollout `json:"rollout,omitempty"`
	CandidateText string            `json:"-"`
	// LastRollout is the highest serial of the rule's rollouts so far.
	LastRollout int64 `json:"lastRollout,omitempty"`
	// HeldText is the YAML of the newest revision while that is held, if there is room for it. It is only for display.
	HeldText string `json:"-"`
	// Revision is the revision of the newest text, whether or not it runs.
	Revision string `json:"revision,omitempty"`
	State    string `json:"state,omitempty"`
	Message  string `json:"message,omitempty"`
	Counts
	// HeldDeletes is set while the delete guard holds back deletes of the rule. It is never changed in place.
	HeldDeletes *deleteguard.Hold `json:"heldDeletes,omitempty"`
	// Formerly lists the rule's earlier names.
	Formerly []string `json:"formerly,omitempty"`
	// Finalizers and ChildScopes are recorded before the first write to them, so that cleanup finds every object.
	Finalizers  []FinalizerScope `json:"finalizers,omitempty"`
	ChildScopes []ChildScope     `json:"places,omitempty"`
	// Finalized identifies the receipts of the objects that the rule has finalized most recently.
	Finalized marks.Finalized `json:"finalized,omitempty"`
	// FirstRuns is set once the rule has had a watch with existing: false.
	FirstRuns FirstRuns `json:"firstRuns,omitempty"`
	// RemovedAt is when the engine found that the rule's origin no longer has it. It is zero while the rule exists.
	RemovedAt time.Time `json:"removedAt,omitzero"`
}

// Counts sums up the objects of a rule.
type Counts struct {
	Objects  int `json:"objects,omitempty"`
	Children int `json:"children,omitempty"`
	// Failing counts the objects whose last pass failed, and Failure is the error of one of them.
	Failing int    `json:"failing,omitempty"`
	Failure string `json:"failure,omitempty"`
	// Waiting counts the objects whose last pass waits or finalizes, and Stalled those whose wait has timed out.
	Waiting int `json:"waiting,omitempty"`
	Stalled int `json:"stalled,omitempty"`
}

// FinalizerScope names a finalizer, and the kind and namespace of the objects that a rule may have added it to. An
// empty Namespace means all namespaces.
type FinalizerScope struct {
	Name       string `json:"name"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
}

// ChildScope is a cluster, kind and namespace in which a rule may have children. If Patched is set, the rule may
// have patches to revert there instead.
type ChildScope struct {
	Cluster    string `json:"cluster,omitempty"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Patched    bool   `json:"patched,omitempty"`
}

// canonical returns a deep copy that equals what storing and reading the entry would return. Comparing canonical
// entries avoids writes that would change nothing.
func (e Entry) canonical() Entry {
	// Unlike Clone, Concat returns nil for an empty slice, as decoding does.
	e.Formerly = slices.Concat(e.Formerly)
	e.Finalizers = slices.Concat(e.Finalizers)
	e.ChildScopes = slices.Concat(e.ChildScopes)
	e.Origin, e.Source = strings.ToValidUTF8(e.Origin, "\uFFFD"), strings.ToValidUTF8(e.Source, "\uFFFD")
	e.Message, e.Failure = StoredMessage(e.Message), StoredMessage(e.Failure)
	e.RemovedAt, e.GoodSince = e.RemovedAt.UTC(), e.GoodSince.UTC()
	return e
}

// StoredMessage returns a message as the ledger would store it: valid UTF-8, and cut to a limit.
func StoredMessage(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) > maxMessage {
		return strings.ToValidUTF8(text[:maxMessage-len(ellipsis)], "") + ellipsis
	}
	return text
}

// Inherit adds another entry's scopes and former names to this one. If the other entry has a different name, that
// becomes a former name too.
func (e *Entry) Inherit(other Entry) {
	names := union(e.Formerly, append([]string{other.Name}, other.Formerly...))
	e.Formerly = slices.DeleteFunc(names, func(name string) bool { return name == "" || name == e.Name })
	e.FirstRuns = e.FirstRuns.union(other.FirstRuns)
	e.Finalized = e.Finalized.With(other.Finalized.IDs()...)
	e.Finalizers, e.ChildScopes = union(e.Finalizers, other.Finalizers), union(e.ChildScopes, other.ChildScopes)
}

func union[T comparable](a, b []T) []T {
	all := slices.Clone(a)
	for _, item := range b {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

// Rule loads the last good revision. It returns nil if there is none, or if it does not load.
func (e Entry) Rule() *rules.Rule {
	return rules.LoadStored(e.Name, rules.File{Name: e.Source, Data: []byte(e.Text)})
}

// FinalizerNames returns the finalizer name of each of the entry's finalizer scopes.
func (e Entry) FinalizerNames() (names []string) {
	for _, scope := range e.Finalizers {
		names = append(names, scope.Name)
	}
	return names
}
