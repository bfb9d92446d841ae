package ledger

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/process/wakeup"
)

// maxConflicts is how often a write is retried after a conflict with another process.
const maxConflicts = 10

// store reads and writes the ledger's Secrets, and caches them. Its keys are rule names, and instanceKey.
type store struct {
	secrets             dynamic.ResourceInterface
	namespace, instance string

	mu    sync.Mutex
	cache map[string]*cachedSecret
	// clock is a counter that orders reads and writes, so that a slow refresh cannot overwrite a later write.
	clock uint64
	// changed is notified after each change of the cache. It is nil in a ledger that is only in memory.
	changed wakeup.Signal
}

// instanceKey is the key of the instance's own Secret. No rule has this name.
const instanceKey = ""

// cachedSecret is the cache entry of one Secret.
type cachedSecret struct {
	state
	// observedAt is the store's clock when the state was read or written.
	observedAt uint64
	// writeLock serializes the writes to the Secret. It is a channel so that waiting for it can be cancelled.
	writeLock chan struct{}
	// waiting holds the changes whose callers wait for writeLock.
	waiting changeQueue
}

// state is the last known state of a Secret. Its maps and slices are shared, so they are never changed in place.
type state struct {
	content
	// metadata is zero if the Secret does not exist.
	metadata metav1.ObjectMeta
	// writtenAt is when the API server last stored the Secret.
	writtenAt object.Timestamp
	// stale means that a write failed but may have been applied, so the Secret must be read before the next write.
	stale bool
}

func (s state) exists() bool { return s.metadata.ResourceVersion != "" }

func stateOf(secret corev1.Secret) (state, error) {
	c, err := decode(secret)
	writtenAt := lastWrite(secret.ObjectMeta)
	secret.ManagedFields = nil
	return state{content: c, metadata: secret.ObjectMeta, writtenAt: writtenAt}, err
}

// refresh replaces the cache with a new list, except for the Secrets that were written while the list was in flight.
func (s *store) refresh(ctx context.Context) error {
	s.mu.Lock()
	s.clock++
	began := s.clock
	s.mu.Unlock()

	listed, err := s.list(ctx)
	if err != nil {
		return fmt.Errorf("reading the ledger in namespace %s: %w", s.namespace, err)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if !listed[instanceKey].exists() {
		// Keep the identity if its Secret was deleted, because the existing marks are signed with it.
		listed[instanceKey] = state{content: s.cached(instanceKey).content}
	}
	for key := range listed {
		s.cached(key)
	}
	for key, cached := range s.cache {
		if cached.observedAt < began {
			cached.state, cached.observedAt = listed[key], began
		}
	}
	s.changed.Notify()
	return nil
}

func (s *store) list(ctx context.Context) (map[string]state, error) {
	options := metav1.ListOptions{LabelSelector: Selector(s.instance), FieldSelector: "type=" + secretType}
	list, err := kube.FromUnstructured[corev1.SecretList](s.secrets.List(ctx, options))
	if err != nil {
		return nil, err
	}
	listed := map[string]state{}
	for _, secret := range list.Items {
		found, err := stateOf(secret)
		if err != nil {
			return nil, fmt.Errorf("the Secret %s: %w", secret.Name, err)
		}
		// Ignore a copy under another name, such as a backup.
		if secret.Name == secretName(s.instance, found.entry.Name) {
			listed[found.entry.Name] = found
		}
	}
	return listed, nil
}

// modify applies change to a Secret's content, and writes the result if it differs. After a conflict it reads the
// Secret and calls change again.
//
// The changes that wait meanwhile are written together, so change may be called from another caller's goroutine. A
// rule that starts in hundreds of clusters would otherwise write its entry once for each kind in each of them.
func (s *store) modify(ctx context.Context, key string, change func(*content)) error {
	s.mu.Lock()
	waiting := &s.cached(key).waiting
	s.mu.Unlock()
	own := waiting.add(ctx, change)
	defer own.withdraw()
	return s.withWriteLock(ctx, key, func() error {
		return waiting.writeWith(own, func(changes func(*content)) error { return s.modifyLocked(ctx, key, changes) })
	})
}

func (s *store) modifyLocked(ctx context.Context, key string, change func(*content)) error {
	for conflicts := 0; ; conflicts++ {
		known, err := s.readIfStale(ctx, key)
		if err != nil {
			return err
		}
		next := known.content
		change(&next)
		unchanged := known.exists() && reflect.DeepEqual(next, known.content)
		if unchanged || reflect.ValueOf(next).IsZero() {
			return nil
		}
		err = s.write(ctx, key, known, next)
		deleted := known.exists() && apierrors.IsNotFound(err)
		lostRace := deleted || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
		if !lostRace || conflicts == maxConflicts {
			return err
		}
	}
}

// readIfStale returns a Secret's state from the cache, or from the API server if the cached state is stale. If the
// Secret was deleted, its content is kept, so that the next write restores it.
func (s *store) readIfStale(ctx context.Context, key string) (state, error) {
	known := s.get(key)
	if !known.stale {
		return known, nil
	}
	name := secretName(s.instance, key)
	secret, err := kube.FromUnstructured[corev1.Secret](s.secrets.Get(ctx, name, metav1.GetOptions{}))
	if apierrors.IsNotFound(err) {
		s.set(key, state{content: known.content})
		return s.get(key), nil
	}
	if err == nil {
		err = s.observe(key, secret)
	}
	return s.get(key), err
}

func (s *store) write(ctx context.Context, key string, known state, next content) error {
	secret, err := encode(s.instance, next, known.metadata)
	if err != nil {
		return err
	}
	secret.SetGroupVersionKind(kube.Secrets().Kind)
	if secret, err = kube.Save(ctx, s.secrets, &secret); err == nil {
		err = s.observe(key, secret)
	}
	if err != nil {
		known.stale = true
		s.set(key, known)
	}
	return err
}

// delete deletes a Secret on condition that it is unchanged. After a conflict the cache holds the newer content.
func (s *store) delete(ctx context.Context, key string) error {
	known, err := s.readIfStale(ctx, key)
	if err != nil {
		return err
	}
	if known.exists() {
		unchanged := &metav1.Preconditions{UID: &known.metadata.UID, ResourceVersion: &known.metadata.ResourceVersion}
		err = s.secrets.Delete(ctx, known.metadata.Name, metav1.DeleteOptions{Preconditions: unchanged})
	}
	if err == nil || apierrors.IsNotFound(err) {
		s.set(key, state{})
		return nil
	}
	known.stale = true
	s.set(key, known)
	if apierrors.IsConflict(err) {
		_, readErr := s.readIfStale(ctx, key)
		return errors.Join(err, readErr)
	}
	return err
}

// observe caches a Secret that the API server returned for a key.
func (s *store) observe(key string, secret corev1.Secret) error {
	found, err := stateOf(secret)
	if err != nil {
		return err
	}
	if found.entry.Name != key {
		return damaged(entryKey)
	}
	s.set(key, found)
	return nil
}

// withWriteLock runs write as this process's only writer of a Secret, and adds the Secret's name to its error.
func (s *store) withWriteLock(ctx context.Context, key string, write func() error) error {
	s.mu.Lock()
	lock := s.cached(key).writeLock
	s.mu.Unlock()
	select {
	case lock <- struct{}{}:
		defer func() { <-lock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := write(); err != nil {
		return fmt.Errorf("writing the ledger's Secret %s/%s: %w", s.namespace, secretName(s.instance, key), err)
	}
	return nil
}

// cached returns the cache entry of a key, and creates it if necessary. The caller must hold mu.
func (s *store) cached(key string) *cachedSecret {
	if s.cache[key] == nil {
		s.cache[key] = &cachedSecret{writeLock: make(chan struct{}, 1)}
	}
	return s.cache[key]
}

func (s *store) get(key string) state {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.cached(key).state
}

func (s *store) set(key string, known state) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clock++
	cached := s.cached(key)
	cached.state, cached.observedAt = known, s.clock
	s.changed.Notify()
}

// all iterates over the cached states, in no particular order. The loop's body must not call the store.
func (s *store) all(yield func(state) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, cached := range s.cache {
		if !yield(cached.state) {
			return
		}
	}
}
