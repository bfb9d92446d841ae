package pass

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules"
)

// FinalizedLog holds the IDs of the receipts whose objects a rule has finalized. It must be safe for concurrent use.
// Receipts that come back on an object of the same name were restored, unless they are in this log.
type FinalizedLog interface {
	Has(id string) bool
	// Add returns once the ID would survive a restart.
	Add(ctx context.Context, id string) error
}

// FinalizedInMemory is a FinalizedLog that stores nothing, for a world without a ledger or one that must not write it.
type FinalizedInMemory struct {
	mu   sync.Mutex
	list marks.Finalized
}

// NewFinalizedInMemory returns a log that starts with a list.
func NewFinalizedInMemory(list marks.Finalized) *FinalizedInMemory {
	return &FinalizedInMemory{list: list}
}

// Has implements FinalizedLog.
func (l *FinalizedInMemory) Has(id string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.list.Has(id)
}

// Add implements FinalizedLog.
func (l *FinalizedInMemory) Add(_ context.Context, id string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.list = l.list.With(id)
	return nil
}

func (s *receiptStore) wasFinalized(id string) bool {
	return id != "" && s.options.Finalized != nil && s.options.Finalized.Has(id)
}

// logFinalized adds the ID of some receipts to the rule's log. It returns an error only if trying again might help:
// a ledger that cannot be written, as in a namespace that is being deleted, must not hold up a finalizer.
func (f *finalizer) logFinalized(id string) error {
	isDryRun := f.actionRunner.explainer.isExplaining()
	if id == "" || f.options.Finalized == nil || isDryRun {
		return nil
	}
	err := f.options.Finalized.Add(f.ctx, id)
	if err == nil || isTransient(err) && !apierrors.IsForbidden(err) {
		return err
	}
	warning := "an exported copy of the object may count as restored: " + f.message(err)
	f.note(Change{Effect: Warned, Ref: f.Ref, Detail: warning})
	return nil
}

// voidReceipts makes sure that no copy of the object's receipts is believed again, because what they record is undone.
func (f *finalizer) voidReceipts() error {
	receipts := f.receipts.receipts
	if receipts == nil || receipts.ID == "" {
		return nil
	}
	// With its phase, they stay valid on this object until the finalizer is off or is called off.
	f.receipts.remember(*receipts)
	return f.logFinalized(receipts.ID)
}

// hasUndoneRequests reports whether a request of the finalizer's actions has succeeded.
func (f *finalizer) hasUndoneRequests() bool {
	receipts := f.receipts.receipts
	return receipts != nil && slices.ContainsFunc(f.finalizerActions(), func(action *rules.Action) bool {
		return slices.ContainsFunc(receipts.Requests[action.Name], func(r marks.Receipt) bool { return r.Pending == "" })
	})
}

// noteDeparture deals with the receipts of an object that has gone since the last pass, and was not finalized.
func (f *finalizer) noteDeparture() error {
	known := f.State.records.receipts
	if known == nil || f.isParentUID(known.UID) {
		return nil
	}
	saved := savedText(*known)
	if f.finalizerName == "" {
		// Without a finalizer, seeing the deletion is all that the engine does about it.
		if err := f.logFinalized(known.ID); err != nil {
			return err
		}
	} else if saved != "" && len(f.finalizerActions()) > 0 && !f.receipts.wasFinalized(known.ID) {
		// The actions are not run after the fact: the object may have gone in a restore, and be about to come back.
		f.note(Change{Effect: Warned, Ref: f.Ref, Detail: shorten(fmt.Sprintf(
			"the object went without being finalized; unless it is restored, clean up what its requests saved: %s", saved))})
	}
	f.State.records.receipts = nil
	return nil
}

// savedText lists the saved values of some receipts, by action.
func savedText(receipts marks.Receipts) string {
	var parts []string
	for _, action := range slices.Sorted(maps.Keys(receipts.Requests)) {
		for _, receipt := range onlySavedValues(receipts.Requests[action], nil) {
			text, _ := receipt.Saved.MarshalJSON() // It has been encoded before.
			parts = append(parts, action+"="+string(text))
		}
	}
	return strings.Join(parts, ", ")
}
