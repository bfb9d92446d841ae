package engine

import (
	"errors"
	"slices"
	"time"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/release"
)

// removalTime is how long a removed rule may take to come back before its finalizers are released.
const removalTime = 30 * time.Second

// remove stops a rule that its source no longer holds, and reports whether nothing is left to do for it.
func (s *supervisor) remove(w *wish, t *tenure) (gone bool) {
	s.deactivate()
	s.closeExcept()
	if _, stored := s.ledger.Entry(s.name); stored {
		if s.show(standing{state: ledger.Removed}); t == nil {
			return false
		}
		done, err := s.retire(w, t)
		if err != nil {
			s.show(standing{state: ledger.Removed, message: err.Error()})
			s.again(5 * retryTime)
		}
		if !done {
			return false
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if gone = s.wish.Load().removed(); gone {
		delete(s.supervisors, s.name)
		s.Metrics.Forget(s.name)
	}
	s.entry = ledger.Entry{}
	return gone
}

// retire releases the rule's finalizers when their time has come, and then deletes its entry.
func (s *supervisor) retire(w *wish, t *tenure) (done bool, err error) {
	if w.heir != "" {
		// The heir looks after the finalizers, once it has copied the entry.
		if heir, _ := s.ledger.Entry(w.heir); slices.Contains(heir.Formerly, s.name) {
			err = s.ledger.Remove(t.lost, s.name)
			return err == nil, err
		}
	}
	if s.entry.RemovedAt.IsZero() {
		if err := s.update(t, func(entry *ledger.Entry) { entry.RemovedAt = time.Now() }); err != nil {
			return false, err
		}
		s.announce(w.configMap, standing{state: ledger.Removed}.event(s.name, s.entry.Revision))
	}
	if w.heir != "" {
		return false, nil
	}
	if left := removalTime - time.Since(s.entry.RemovedAt); left > 0 && s.entry.Text != "" {
		s.again(left)
		return false, nil
	}
	var failures []error
	for _, hold := range s.entry.Finalizers {
		failures = append(failures, s.releaseHold(t, hold))
	}
	if err = errors.Join(failures...); err == nil {
		err = s.ledger.Remove(t.lost, s.name)
	} else {
		_ = s.ledger.Refresh(t.lost) // windvane release may have done the work, with other permissions. If this fails, the next try asks again.
	}
	return err == nil, err
}

// releaseHold takes one finalizer off, unless another rule has taken its name over.
func (s *supervisor) releaseHold(t *tenure, hold ledger.FinalizerScope) error {
	for _, other := range s.ledger.Entries() {
		if other.Name != s.name && other.RemovedAt.IsZero() && slices.Contains(other.Finalizers, hold) {
			return nil
		}
	}
	released, err := release.Sweep(t.stop, s.Client, hold, func(namespace string) bool {
		return namespace != "" && s.Namespaces != nil && !slices.Contains(s.Namespaces, namespace)
	})
	for _, ref := range released {
		s.log.Info("released "+ref.String(), "finalizer", hold.Name)
	}
	return err
}
