package pass

import (
	"cmp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/engine/world"
)

// saveAttempts is how often the answer to a request is written while others keep editing the object.
const saveAttempts = 4

// receiptStore reads and writes the rule's receipts: a signed annotation on the watched object. It holds the
// HTTP requests that were sent for the object, the remote clusters that it has children in,
// and how far its finalizer is.
type receiptStore struct {
	*passContext
	writer *writer
	// receipts is nil until load has succeeded. Callers change it, and then call save.
	receipts *marks.Receipts
}

// load returns the receipts, which it reads from the object once. They may be stored under a former name of the rule.
func (s *receiptStore) load() (*marks.Receipts, error) {
	if s.receipts != nil {
		return s.receipts, nil
	}
	var receipts marks.Receipts
	for _, name := range s.names {
		if s.parent == nil || len(s.parent.Annotations) == 0 || !receipts.Empty() {
			break
		}
		var err error
		if receipts, err = s.signer.ReadReceipts(name, s.parent); err != nil {
			return nil, err
		}
	}
	s.receipts = &receipts
	return s.receipts, nil
}

// removalPatch returns the annotations of a merge patch that removes the receipts, under all names of the rule.
func (s *receiptStore) removalPatch() map[string]any {
	annotations := map[string]any{}
	for _, name := range s.names {
		if key := marks.ReceiptsAnnotation(s.instance(), name, s.Ref); s.current.Annotations.Has(key) {
			annotations[key] = nil
		}
	}
	return annotations
}

// raisesGeneration reports whether a write of the receipts raises the object's generation.
// Deployment is the one kind whose generation counts changes of annotations.
func (s *receiptStore) raisesGeneration() bool {
	return s.Ref.Kind.GroupKind() == schema.GroupKind{Group: "apps", Kind: "Deployment"}
}

// ownGenerations returns how much of the object's generation is due to writes of the rule's receipts.
func (s *receiptStore) ownGenerations() (count int64) {
	for _, name := range s.names {
		if stored, err := s.signer.ReadReceipts(name, s.parent); err == nil {
			count += stored.Writes
		}
	}
	return count
}

// save writes the receipts to the object if they have changed.
func (s *receiptStore) save() error {
	if s.current == nil {
		return nil
	}
	key := s.receiptsAnnotation(s.Ref)
	annotations := s.removalPatch()
	next := *s.receipts
	if s.raisesGeneration() {
		next.Writes++
	}
	if !next.Empty() {
		sealed, err := s.signer.SealReceipts(s.id.Name, s.parent.UID, *s.receipts)
		if err != nil || sealed == s.current.Annotations.Get(key) {
			return err
		}
		if annotations[key], err = s.signer.SealReceipts(s.id.Name, s.parent.UID, next); err != nil {
			return err
		}
	}
	if len(annotations) == 0 {
		return nil
	}
	metadata := map[string]any{"annotations": annotations}
	err := s.writer.patchOwnMetadata(Change{Effect: Recorded, Detail: "receipts"}, metadata)
	if err == nil {
		s.receipts.Writes = next.Writes
	}
	return err
}

// saveAnswers is save after a request has been sent. Its answer cannot be had again,
// so a conflict with someone's unrelated edit of the object is retried at once.
func (s *receiptStore) saveAnswers() error {
	err := s.save()
	if !apierrors.IsConflict(err) {
		return err
	}
	key := s.receiptsAnnotation(s.Ref)
	for attempt := 1; attempt < saveAttempts && apierrors.IsConflict(err); attempt++ {
		live, _ := s.writer.get(s.Ref, world.AsEngine, "") // If the read fails, the conflict is the error.
		if live == nil || live.UID != s.parent.UID || live.Annotations.Get(key) != s.current.Annotations.Get(key) {
			return err
		}
		s.current = live
		err = s.save()
	}
	// The expressions of this pass have not seen the edit, so the pass must not go on.
	return cmp.Or(err, changedSinceRead(s.Ref))
}

// retire makes the requests of an object that has stopped matching count as not sent, in case it matches again.
func (s *receiptStore) retire() error {
	receipts, _ := s.load() // Receipts that do not verify are reported once the object matches.
	if receipts == nil || len(receipts.Requests) == 0 || isTerminating(s.parent) {
		return nil
	}
	for action, list := range receipts.Requests {
		setReceipts(&receipts.Requests, action, onlySavedValues(list, nil))
	}
	return s.save()
}

// addClusters records remote clusters before the first write to them. The finalizer then
// stays until those clusters have answered, and is not held up by others that are unreachable.
func (s *receiptStore) addClusters(clusters ...string) error {
	clusters = slices.DeleteFunc(clusters, func(name string) bool { return name == "" })
	if len(clusters) == 0 || s.finalizerName == "" {
		return nil
	}
	receipts, err := s.load()
	if err != nil {
		return err
	}
	before := receipts.Clusters
	receipts.Clusters = slices.Compact(slices.Sorted(slices.Values(slices.Concat(before, clusters))))
	if len(receipts.Clusters) == len(before) {
		return nil
	}
	if err = s.save(); err != nil {
		receipts.Clusters = before
	}
	return err
}

// dropUnusedClusters removes the remote clusters in which the object is known to have nothing left.
func (s *receiptStore) dropUnusedClusters(inv *inventory) error {
	if s.receipts == nil || len(s.receipts.Clusters) == 0 {
		return nil
	}
	used := map[string]bool{}
	for ref, c := range inv.load().children {
		if c.rendered || c.isMine() && c.mark.Reclaim != marks.Keep {
			used[ref.Cluster] = true
		}
	}
	for ref := range inv.records {
		used[ref.Cluster] = true
	}
	for _, scope := range inv.unsynced {
		used[scope.Cluster] = true
	}
	s.receipts.Clusters = slices.DeleteFunc(s.receipts.Clusters, func(cluster string) bool { return !used[cluster] })
	return s.save()
}

// setReceipts stores the receipts of one action, and leaves no entry for an empty list.
func setReceipts(byAction *map[string][]marks.Receipt, action string, list []marks.Receipt) {
	if len(list) == 0 {
		delete(*byAction, action)
	} else {
		lazymap.Put(byAction, action, list)
	}
}

// onlySavedValues makes receipts count as not sent. It keeps what they saved, which a finalizer may need.
// Receipts for which keepWhole is true stay as they are. It may be nil.
func onlySavedValues(list []marks.Receipt, keepWhole func(marks.Receipt) bool) (kept []marks.Receipt) {
	for _, receipt := range list {
		if keepWhole != nil && keepWhole(receipt) {
			kept = append(kept, receipt)
		} else if receipt.Saved.JSON != nil {
			kept = append(kept, marks.Receipt{Saved: receipt.Saved})
		}
	}
	return kept
}
