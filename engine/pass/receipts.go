package pass

import (
	"cmp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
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
	if s.parent != nil {
		receipts = s.newest(receipts)
	}
	s.passOnReceipts(&receipts)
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
		if stored, err := s.signer.ReadReceipts(name, s.parent); err == nil && stored.UID == s.parent.UID {
			count += stored.Writes
		}
	}
	return count
}

// receiptsUpdate is what a write must set for the object to have the receipts of the pass.
type receiptsUpdate struct {
	// annotations is the part of a merge patch. It is empty if no write is needed.
	annotations map[string]any
	// next is what the receipts are once they are written.
	next marks.Receipts
	// room is how many bytes the object's annotations can take after the write. It is negative if they are too large.
	room int
}

// update prepares the write of the receipts.
func (s *receiptStore) update() (receiptsUpdate, error) {
	key := s.receiptsAnnotation(s.Ref)
	u := receiptsUpdate{next: *s.receipts, room: validation.TotalAnnotationSizeLimitB - s.current.AnnotationBytes}
	if !u.next.Empty() && !s.renews(u.next.On) {
		sealed, err := s.signer.SealReceipts(s.id.Name, s.parent.UID, u.next)
		if err != nil || sealed == s.current.Annotations.Get(key) {
			return u, err
		}
	}
	u.annotations = s.removalPatch()
	if len(u.annotations) == 0 && u.next.Empty() {
		return u, nil
	}
	for removed := range u.annotations {
		u.room += len(removed) + len(s.current.Annotations.Get(removed))
	}
	u.next.On = marks.NameOf(s.Ref)
	u.next.Serial = marks.NextSerial(u.next.Serial, s.Now)
	if s.raisesGeneration() {
		u.next.Writes++
	}
	if u.next.Empty() {
		return u, nil
	}
	if u.next.ID == "" && u.next.Phase == "" && s.rule.KeepsReceipts() {
		u.next.ID = s.signer.ReceiptsID(s.id.Name, s.current)
	}
	sealed, err := s.signer.SealReceipts(s.id.Name, s.parent.UID, u.next)
	u.annotations[key] = sealed
	u.room -= len(key) + len(sealed)
	return u, err
}

// commit notes that an update has been written.
func (s *receiptStore) commit(u receiptsUpdate) {
	*s.receipts = u.next
	s.remember(u.next)
}

// room returns by how many bytes the receipts of the pass can grow before the API server would refuse them.
func (s *receiptStore) room() int {
	if s.current == nil {
		return validation.TotalAnnotationSizeLimitB
	}
	u, _ := s.update() // The save that follows reports the error.
	return u.room
}

// save writes the receipts to the object if they have changed.
// While the object is being finalized, receipts for which it has no room are kept in memory instead.
func (s *receiptStore) save() error {
	if s.current == nil {
		return nil
	}
	u, err := s.update()
	switch {
	case err != nil:
		return err
	case u.room < 0 && s.receipts.Phase != "":
		s.remember(*s.receipts)
		return nil
	case u.room < 0:
		return errNoRoom
	case len(u.annotations) > 0:
		metadata := map[string]any{"annotations": u.annotations}
		if err := s.writer.patchOwnMetadata(Change{Effect: Recorded, Detail: "receipts"}, metadata); err != nil {
			return err
		}
	}
	s.commit(u)
	return nil
}

// lostUpdate returns the write that an object needs because its receipts are missing, are
// older than those that the engine remembers, or come from a restore. It returns nil if they are in order.
func (s *receiptStore) lostUpdate() *receiptsUpdate {
	if !s.keepsRecords || s.receipts == nil || s.remembered() == nil {
		return nil
	}
	if u, err := s.update(); err == nil && len(u.annotations) > 0 && u.room >= 0 {
		return &u
	}
	return nil
}

// saveAnswers is save after a request has been sent. Its answer cannot be had again,
// so it is remembered in any case, and a conflict with someone's unrelated edit of the object is retried at once.
func (s *receiptStore) saveAnswers() error {
	s.remember(*s.receipts)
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
			kept = append(kept, marks.Receipt{Saved: receipt.Saved, Items: receipt.Items})
		}
	}
	return kept
}
