// Package ledger keeps what an instance must remember across restarts, in
// Secrets of its namespace: one for the instance and one for each rule.
package ledger

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/rules"
)

// Ledger is one instance's Secrets, as last read or written. It is safe for concurrent use.
type Ledger struct {
	client              *kube.Client
	namespace, instance string

	mu sync.Mutex
	// pages go by rule name. The instance's own is under "".
	pages map[string]*page
	// clock orders reads and writes, so that a slow Refresh undoes no later write.
	clock uint64
}

// Open reads an instance's ledger in one list, and writes nothing. It fails on
// a Secret that is damaged or in a newer format, which must not pass for empty.
func Open(ctx context.Context, client *kube.Client, namespace, instance string) (*Ledger, error) {
	l := &Ledger{client: client, namespace: namespace, instance: instance, pages: map[string]*page{}}
	if err := l.Refresh(ctx); err != nil {
		return nil, err
	}
	return l, nil
}

// Identity gives the instance's identity, if it has one yet.
func (l *Ledger) Identity() (Identity, bool) {
	identity := l.state("").identity
	identity.Key = bytes.Clone(identity.Key)
	return identity, identity.ID != ""
}

// EnsureIdentity gives the stored identity, and stores one if there is none:
// the one that it read earlier, or else a new one. Replicas that race agree.
func (l *Ledger) EnsureIdentity(ctx context.Context) (Identity, error) {
	err := l.modify(ctx, "", func(c *content) {
		if c.identity.ID == "" {
			c.identity = Identity{ID: strings.ToLower(rand.Text()), Key: make([]byte, keySize)}
			_, _ = rand.Read(c.identity.Key) // It never fails.
		}
	})
	if err != nil {
		return Identity{}, err
	}
	identity, _ := l.Identity()
	return identity, nil
}

// Entries gives a copy of every rule's entry, sorted by name.
func (l *Ledger) Entries() []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	var entries []Entry
	for _, p := range l.pages {
		if p.entry.Name != "" {
			entries = append(entries, p.entry.canonical())
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	return entries
}

// Entry gives a copy of a rule's entry.
func (l *Ledger) Entry(name string) (Entry, bool) {
	entry := l.state(name).entry
	return entry.canonical(), entry.Name != ""
}

// Inheritance gives a rule's entry, which may be empty, with what it takes over from the rule that it formerly was.
func (l *Ledger) Inheritance(name, formerly string) Entry {
	entry, _ := l.Entry(name)
	entry.Name = name
	if former, stored := l.Entry(formerly); stored {
		entry.Inherit(former)
	}
	return entry
}

// LastGood returns the last good revision of a rule, or else that of the rule that it was renamed from. It returns
// nil if neither has one that loads.
func (l *Ledger) LastGood(name, formerly string) *rules.Rule {
	entry := l.state(name).entry
	if entry.Text == "" {
		entry = l.state(formerly).entry
	}
	return entry.Rule()
}

var errNoName = errors.New("a ledger entry needs the name of a rule")

// Update changes or makes a rule's entry, and writes it if it differs. If
// another process wrote first, change is called again on what that one stored.
// Only calls for the same rule wait for one another.
func (l *Ledger) Update(ctx context.Context, name string, change func(*Entry)) error {
	if name == "" {
		return errNoName
	}
	return l.modify(ctx, name, func(c *content) {
		entry := c.entry.canonical()
		entry.Name = name
		change(&entry)
		entry.Name = name
		c.entry = entry.canonical()
	})
}

// Remove deletes a rule's entry. If another process has changed the entry, it
// fails with a conflict, and Entry then gives what that one stored.
func (l *Ledger) Remove(ctx context.Context, name string) error {
	if name == "" {
		return errNoName
	}
	return l.exclusively(ctx, name, func() error { return l.delete(ctx, name) })
}

// Knows reports whether the ledger has read or written this very state of one of its Secrets.
func (l *Ledger) Knows(secret, resourceVersion string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range l.pages {
		if p.metadata.Name == secret {
			return p.metadata.ResourceVersion == resourceVersion
		}
	}
	return false
}

// HasChildScope reports whether a rule's entry is known to record a place.
func (l *Ledger) HasChildScope(name string, place ChildScope) bool {
	return slices.Contains(l.state(name).entry.ChildScopes, place)
}
