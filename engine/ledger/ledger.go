// Package ledger stores what an instance must remember across restarts. It uses Secrets in the instance's namespace:
// one for the instance and one for each rule.
package ledger

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/process/wakeup"
)

var errNoName = errors.New("a ledger entry needs the name of a rule")

// Ledger holds one instance's Secrets as they were last read or written. Its methods without a context read only that
// cache. It is safe for concurrent use.
type Ledger struct {
	client *kube.Client
	store  store
}

// Open reads an instance's ledger with one list request, and writes nothing. It fails if a Secret is damaged or in a
// newer format, because treating that as empty would lose track of children and finalizers.
func Open(ctx context.Context, client *kube.Client, namespace, instance string) (*Ledger, error) {
	l := &Ledger{client: client, store: store{
		secrets:   client.DynamicFor(kube.Secrets(), namespace),
		namespace: namespace,
		instance:  instance,
		cache:     map[string]*cachedSecret{},
		changed:   wakeup.New(),
	}}
	if err := l.Refresh(ctx); err != nil {
		return nil, err
	}
	return l, nil
}

// InMemory returns a ledger that holds some entries and no identity. Only its methods without a context may be called.
func InMemory(instance string, entries []Entry) *Ledger {
	l := &Ledger{store: store{instance: instance, cache: map[string]*cachedSecret{}}}
	for i := range entries {
		l.store.set(entries[i].Name, state{content: content{entry: entries[i]}})
	}
	return l
}

// Instance returns the namespace and name of the ledger's instance.
func (l *Ledger) Instance() (namespace, name string) { return l.store.namespace, l.store.instance }

// Changed receives after the ledger has been written or read again. It serves one receiver.
func (l *Ledger) Changed() <-chan struct{} { return l.store.changed }

// Refresh reads the whole ledger again. If the instance's Secret was deleted, the known identity is kept.
func (l *Ledger) Refresh(ctx context.Context) error { return l.store.refresh(ctx) }

// Empty reports whether the ledger has neither an identity nor an entry, as for an instance that has never run.
func (l *Ledger) Empty() bool {
	return l.store.get(instanceKey).identity.ID == "" && len(l.Entries()) == 0
}

// Identity returns the instance's identity, if it has one yet.
func (l *Ledger) Identity() (Identity, bool) {
	identity := l.store.get(instanceKey).identity
	identity.Key = bytes.Clone(identity.Key)
	return identity, identity.ID != ""
}

// Signer returns the signer of the instance, which must have an identity.
func (l *Ledger) Signer() *marks.Signer {
	identity, _ := l.Identity()
	signer := marks.NewSigner(l.store.instance, identity.ID, identity.Key)
	signer.LedgerCreated = object.TimestampOf(l.store.get(instanceKey).metadata.CreationTimestamp.Time)
	return signer
}

// EnsureIdentity returns the stored identity. If none is stored, it stores the one that it read earlier, or else a
// new one. Replicas that call it at the same time get the same identity.
func (l *Ledger) EnsureIdentity(ctx context.Context) (Identity, error) {
	err := l.store.modify(ctx, instanceKey, func(c *content) {
		if c.identity.ID == "" {
			c.identity = Identity{ID: strings.ToLower(rand.Text()), Key: make([]byte, keySize)}
			_, _ = rand.Read(c.identity.Key) // crypto/rand never returns an error.
		}
	})
	identity, _ := l.Identity()
	return identity, err
}

// Entries returns a copy of every rule's entry, sorted by name.
func (l *Ledger) Entries() []Entry {
	var entries []Entry
	for known := range l.store.all {
		if known.entry.Name != "" {
			entries = append(entries, known.entry.canonical())
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	return entries
}

// Entry returns a copy of a rule's entry, and whether there is one.
func (l *Ledger) Entry(name string) (Entry, bool) {
	entry := l.store.get(name).entry
	return entry.canonical(), entry.Name != ""
}

// Inheritance returns a rule's entry, which may be empty, together with the names and scopes that it inherits from
// the rule that it was renamed from.
func (l *Ledger) Inheritance(name, formerly string) Entry {
	entry, _ := l.Entry(name)
	entry.Name = name
	if former, stored := l.Entry(formerly); stored {
		entry.Inherit(former)
		if entry.Text == "" {
			entry.HeldDeletes = former.HeldDeletes // Once the rule has run under its new name, the hold is its own.
		}
	}
	return entry
}

// Update changes or creates a rule's entry, and writes it if it differs. After a conflict with another process,
// change is called again on what that process stored. Updates of different rules do not wait for each other.
func (l *Ledger) Update(ctx context.Context, name string, change func(*Entry)) error {
	if name == "" {
		return errNoName
	}
	return l.store.modify(ctx, name, func(c *content) {
		entry := c.entry.canonical()
		entry.Name = name
		change(&entry)
		// The name is the Secret's key, so change may not alter it.
		entry.Name = name
		c.entry = entry.canonical()
	})
}

// Remove deletes a rule's entry and its history. If another process has changed the entry, Remove fails with a
// conflict, and Entry then returns what that process stored.
func (l *Ledger) Remove(ctx context.Context, name string) error {
	if name == "" {
		return errNoName
	}
	if err := l.removeHistory(ctx, name); err != nil {
		return err
	}
	return l.store.withWriteLock(ctx, name, func() error { return l.store.delete(ctx, name) })
}

// Knows reports whether the ledger has already read or written this resourceVersion of one of its Secrets. A watch
// event for such a version needs no Refresh.
func (l *Ledger) Knows(secret, resourceVersion string) bool {
	for known := range l.store.all {
		if known.metadata.Name == secret {
			return known.metadata.ResourceVersion == resourceVersion
		}
	}
	return false
}

// HasChildScope reports whether a rule's entry already records a child scope.
func (l *Ledger) HasChildScope(name string, scope ChildScope) bool {
	return slices.Contains(l.store.get(name).entry.ChildScopes, scope)
}
