package pass

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
)

// recordState is the part of State that remembers the signed annotations of one watched object. Tools such as
// kubectl replace and kubectl rollout undo drop them or put older ones back, and the engine then writes them again.
type recordState struct {
	// receipts holds the newest receipts, which may be empty. It is nil if the object has never had any.
	receipts *marks.Receipts
	// reverts holds each patched target with only its identity and its newest revert record.
	reverts map[types.UID]*object.Object
	// hadFinalizer is true from when the object has the finalizer and its hold until the engine takes them off.
	hadFinalizer bool
}

// HasRecords reports whether the State remembers something that must be written again if the cluster loses it.
func (s *State) HasRecords() bool {
	return s.records.hadFinalizer || len(s.records.reverts) > 0 || s.records.receipts != nil && !s.records.receipts.Empty()
}

// recallRecords notes the records that the watched object has now. It runs in every pass, also
// in one that goes on to do nothing, because the records may be gone by the time that they are needed.
func (p *pass) recallRecords() error {
	if !p.keepsRecords {
		p.State.records.receipts, p.State.records.hadFinalizer = nil, false
		return nil
	}
	if err := p.finalizer.noteDeparture(); err != nil || p.parent == nil {
		return err
	}
	p.holder.recall()
	_, _ = p.receipts.load() // Receipts that do not verify are reported where they are needed.
	return nil
}

// putBackRecords writes the lost records of an object that is about to be cleaned up.
// The clean-up can work from memory, so a write that fails must not keep it from starting, or from timing out.
func (p *pass) putBackRecords() error {
	if err := p.holder.putBack(); err != nil {
		return err
	}
	var err error
	if !isTerminating(p.parent) || p.HasFinalizer(p.parent) {
		err = p.holder.putBackReceipts()
	}
	err = combine(err, p.reverter.putBack())
	if isInterruption(err) {
		return err
	}
	return nil
}

// renews reports whether a record is written again though it has not changed. One that does not name its object
// would not survive a restore. A settled cluster gets no write, so that is mended only in a pass that a user asks for.
func (c *passContext) renews(on string) bool { return on == "" && c.Requested }

// remembered returns the receipts that the State holds for the watched object, or nil.
func (s *receiptStore) remembered() *marks.Receipts {
	if known := s.State.records.receipts; known != nil && s.isParentUID(known.UID) {
		return known
	}
	return nil
}

// remember keeps a copy of the watched object's receipts for later passes.
func (s *receiptStore) remember(receipts marks.Receipts) {
	if s.hook == nil && s.parent != nil && (!receipts.Empty() || receipts.Serial > 0 || s.remembered() != nil) {
		receipts.UID = s.parent.UID
		s.State.records.receipts = new(cloneReceipts(receipts))
	}
}

// newest chooses between the receipts that are stored on the object and those that the State remembers.
func (s *receiptStore) newest(stored marks.Receipts) marks.Receipts {
	known := s.remembered()
	restored := !stored.Empty() && !s.isParentUID(stored.UID)
	switch {
	case s.hook != nil && !stored.Empty() && !restored:
		return stored // A hook sees the object as it was at its event.
	case known != nil && (restored || known.Serial >= stored.Serial):
		return cloneReceipts(*known)
	case (restored || s.isAtRest(stored)) && s.wasFinalized(stored.ID):
		stored = marks.Receipts{Serial: stored.Serial}
	case restored:
		stored.FirstUID = cmp.Or(stored.FirstUID, stored.UID)
		stored.Writes = 0 // A restored Deployment counts its generations anew.
	}
	s.remember(stored)
	return stored
}

// isAtRest reports whether no finalizer can be at work on the object, and so still need its receipts.
func (s *receiptStore) isAtRest(stored marks.Receipts) bool {
	return stored.Phase == "" && !isTerminating(s.parent) && !s.HasFinalizer(s.parent)
}

// cloneReceipts returns a copy that can be changed. It shares the saved values, which nothing changes in place.
func cloneReceipts(receipts marks.Receipts) marks.Receipts {
	receipts.Clusters = slices.Clone(receipts.Clusters)
	receipts.Made = slices.Clone(receipts.Made)
	receipts.Requests = maps.Clone(receipts.Requests)
	for action, list := range receipts.Requests {
		receipts.Requests[action] = slices.Clone(list)
	}
	return receipts
}
