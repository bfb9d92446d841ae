package ledger

import (
	"slices"
	"strings"
	"time"

	"windvane.dev/windvane/rules"
)

const (
	// maxMessage is where a message is cut, so that it never keeps an entry from being stored.
	maxMessage = 8 << 10
	ellipsis   = "..."
)

// The states of a rule.
const (
	Running   = "Running"
	Waiting   = "Waiting"
	Forbidden = "Forbidden"
	Invalid   = "Invalid"
	Held      = "Held"
	Suspended = "Suspended"
	Removed   = "Removed"
)

// Identity tells one instance from every other, also from one of the same name.
type Identity struct {
	ID string
	// Key signs marks and receipts.
	Key []byte
}

// Entry is what an instance remembers of one rule.
type Entry struct {
	Name string `json:"name"`
	// Origin is the --rules path that the rule came from, or "configmaps".
	Origin string `json:"origin,omitempty"`
	// Source is its file, or its ConfigMap and key.
	Source string `json:"source,omitempty"`
	// Text is the last good text, and GoodRevision its revision.
	Text         string `json:"-"`
	GoodRevision string `json:"goodRevision,omitempty"`
	// Revision is that of the newest text, good or not.
	Revision string `json:"revision,omitempty"`
	State    string `json:"state,omitempty"`
	Message  string `json:"message,omitempty"`
	Objects  int    `json:"objects,omitempty"`
	Children int    `json:"children,omitempty"`
	// Failing counts the objects whose last pass failed, and Failure says why one of them did.
	Failing int    `json:"failing,omitempty"`
	Failure string `json:"failure,omitempty"`
	// Formerly holds the rule's earlier names.
	Formerly    []string         `json:"formerly,omitempty"`
	Finalizers  []FinalizerScope `json:"finalizers,omitempty"`
	ChildScopes []ChildScope     `json:"places,omitempty"`
	// RemovedAt is when the rule was found to be gone from its origin, or zero.
	RemovedAt time.Time `json:"removedAt,omitzero"`
}

// FinalizerScope is a finalizer that a rule may have put on objects of a kind. An empty Namespace is all.
type FinalizerScope struct {
	Name       string `json:"name"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
}

// ChildScope is where a rule may have children or, if Patched, patches to revert.
type ChildScope struct {
	Cluster    string `json:"cluster,omitempty"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Patched    bool   `json:"patched,omitempty"`
}

// canonical gives a deep copy in the form that it would have after being stored and read.
func (e Entry) canonical() Entry {
	e.Formerly, e.Finalizers, e.ChildScopes = slices.Concat(e.Formerly), slices.Concat(e.Finalizers), slices.Concat(e.ChildScopes)
	for _, text := range []*string{&e.Origin, &e.Source} {
		*text = strings.ToValidUTF8(*text, "\uFFFD")
	}
	e.Message, e.Failure = StoredMessage(e.Message), StoredMessage(e.Failure)
	e.RemovedAt = e.RemovedAt.UTC()
	return e
}

// StoredMessage gives a message as an entry keeps it.
func StoredMessage(text string) string {
	if text = strings.ToValidUTF8(text, "\uFFFD"); len(text) > maxMessage {
		return strings.ToValidUTF8(text[:maxMessage-len(ellipsis)], "") + ellipsis
	}
	return text
}

// Inherit adds what another entry records, and its name if that is a former one.
func (e *Entry) Inherit(other Entry) {
	names := other.Formerly
	if other.Name != "" {
		names = append([]string{other.Name}, names...)
	}
	e.Formerly = slices.DeleteFunc(union(e.Formerly, names), func(name string) bool { return name == e.Name })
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

// Rule gives the last good revision, or nil if there is none that loads.
func (e Entry) Rule() *rules.Rule {
	if set := rules.Load(rules.File{Name: e.Source, Data: []byte(e.Text)}); len(set.Rules) == 1 {
		return set.Rules[0]
	}
	return nil
}

// FinalizerNames gives the name of each of its Finalizers.
func (e Entry) FinalizerNames() (names []string) {
	for _, hold := range e.Finalizers {
		names = append(names, hold.Name)
	}
	return names
}
