package pass

import (
	"maps"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/object/marks"
)

// finalizerHolder adds the rule's finalizer to the watched object and removes it, and decides whose a finalizer is.
//
// The name of a finalizer proves nothing: anyone can copy it, and two instances may use the same one.
// So the engine adds a signed annotation, the hold, beside a finalizer that has actions or a name of the rule's choice.
type finalizerHolder struct {
	*passContext
	eval     *evaluator
	writer   *writer
	receipts *receiptStore
	// matches reports whether the object matches the rule.
	matches func() (bool, error)
}

// add puts the rule's finalizer on a matching object, and removes those of earlier revisions.
// The same write puts back the receipts, if the object has lost them.
func (h *finalizerHolder) add() error {
	h.State.matchedUID = h.parent.UID
	wanted := slices.DeleteFunc(slices.Clone(h.parent.Finalizers), func(name string) bool {
		return name != h.finalizerName && h.isFinalizer(name)
	})
	if h.finalizerName != "" && !slices.Contains(wanted, h.finalizerName) {
		wanted = append(wanted, h.finalizerName)
	}
	annotations, err := h.holdPatch()
	if err != nil {
		return err
	}
	if slices.Equal(wanted, h.parent.Finalizers) && len(annotations) == 0 {
		return h.putBackReceipts()
	}
	change := Change{Effect: Recorded, Detail: "finalizer " + h.finalizerName}
	if h.finalizerName == "" {
		change = Change{Effect: Released, Detail: "the rule has no finalizer"}
	}
	if err := h.writeRecords(change, wanted, annotations, h.receipts.lostUpdate()); err != nil {
		return err
	}
	h.State.records.hadFinalizer = len(h.finalizerActions()) > 0
	return nil
}

// recall notes whether the object has a finalizer that the engine must put back if a tool drops it.
func (h *finalizerHolder) recall() {
	records := &h.State.records
	switch {
	case !h.HasFinalizer(h.parent):
		// A tool that replaces the object drops the hold too. Whoever takes off just the finalizer means to skip it.
		records.hadFinalizer = records.hadFinalizer && len(h.finalizerActions()) > 0 && len(h.holdRemovalPatch()) == 0
		if !records.hadFinalizer && records.receipts != nil && records.receipts.Phase != "" {
			records.receipts = nil // The finalizer has come off, though the answer to that write was lost.
		}
	case !records.hadFinalizer && len(h.finalizerActions()) > 0:
		_, records.hadFinalizer = h.signer.ReadHold(h.finalizerName, h.parent)
	}
}

// putBack writes the finalizer and the hold that an object has lost, though it does not match.
// One replace can both make an object stop matching and drop them.
func (h *finalizerHolder) putBack() error {
	if isTerminating(h.parent) || !h.State.records.hadFinalizer || len(h.holdRemovalPatch()) > 0 {
		return nil
	}
	return h.add()
}

// putBackReceipts writes the receipts that the object has lost.
func (h *finalizerHolder) putBackReceipts() error {
	if u := h.receipts.lostUpdate(); u != nil {
		return h.writeRecords(Change{Effect: Recorded, Detail: "receipts"}, h.parent.Finalizers, map[string]any{}, u)
	}
	return nil
}

// writeRecords writes finalizers, annotations and an update of the receipts, which may be nil, before any action runs.
// It backs off if a controller keeps overwriting the annotations, but never from adding a finalizer.
func (h *finalizerHolder) writeRecords(
	change Change, finalizers []string, annotations map[string]any, u *receiptsUpdate,
) error {
	if u != nil {
		maps.Copy(annotations, u.annotations)
	}
	mayFight := slices.Equal(finalizers, h.parent.Finalizers)
	fields := map[string]any{"metadata": map[string]any{"annotations": annotations}}
	d := desiredWrite{key: keyOf(h.Ref, "records"), ref: h.Ref, fields: fields, manager: h.patchManager()}
	if mayFight {
		if err := h.writer.checkFight(d); err != nil {
			return err
		}
	}
	if err := h.write(change, finalizers, annotations); err != nil {
		return err
	}
	if h.current == nil {
		return goneSinceRead(h.Ref)
	}
	if mayFight {
		h.writer.countRepeat(d)
	}
	if u != nil {
		h.receipts.commit(*u)
	}
	// The actions see the object as it is now, so this write needs no further pass.
	h.eval.setParent(h.current)
	h.writer.recordWrite(h.current, h.current)
	return nil
}

// remove takes the finalizer off, together with the hold and the receipts.
func (h *finalizerHolder) remove(why string) error {
	if h.current == nil {
		return nil
	}
	annotations := h.receipts.removalPatch()
	maps.Copy(annotations, h.holdRemovalPatch())
	others := slices.DeleteFunc(slices.Clone(h.current.Finalizers), h.isFinalizer)
	h.State.records.hadFinalizer = false // The write may succeed and still return an error.
	if err := h.write(Change{Effect: Released, Detail: why}, others, annotations); err != nil {
		return err
	}
	if known := h.receipts.remembered(); known != nil {
		h.receipts.remember(marks.Receipts{Serial: known.Serial})
	}
	return nil
}

func (h *finalizerHolder) write(change Change, names []string, annotations map[string]any) error {
	finalizers := make([]any, len(names))
	for i, name := range names {
		finalizers[i] = name
	}
	metadata := map[string]any{"finalizers": finalizers}
	if len(annotations) > 0 {
		metadata["annotations"] = annotations
	}
	return h.writer.patchOwnMetadata(change, metadata)
}

// holdPatch returns the annotations of a merge patch that leaves the object with exactly the hold that it needs.
func (h *finalizerHolder) holdPatch() (map[string]any, error) {
	annotations := h.holdRemovalPatch()
	if f := h.rule.Finalizer; f == nil || len(f.Actions) == 0 && f.Name == "" {
		return annotations, nil
	}
	key := marks.HoldAnnotation(h.finalizerName, h.Ref)
	sealed, err := h.signer.SealHold(h.finalizerName, h.parent.UID)
	if sealed == h.parent.Annotations.Get(key) {
		delete(annotations, key)
	} else {
		annotations[key] = sealed
	}
	return annotations, err
}

// holdRemovalPatch returns the annotations of a merge patch that removes the holds of all the rule's finalizers.
func (h *finalizerHolder) holdRemovalPatch() map[string]any {
	annotations := map[string]any{}
	if len(h.current.Annotations) == 0 {
		return annotations
	}
	for _, name := range h.finalizerNames {
		if key := marks.HoldAnnotation(name, h.Ref); h.current.Annotations.Has(key) {
			annotations[key] = nil
		}
	}
	return annotations
}

// ownsFinalizer reports whether the object has a finalizer that this instance of the rule should remove.
func (h *finalizerHolder) ownsFinalizer() (bool, error) {
	for _, name := range h.parent.Finalizers {
		holder, _ := h.signer.ReadHold(name, h.parent)
		// The default name of a finalizer includes the instance's.
		isOwn := holder == h.instance() || strings.HasSuffix(name, marks.Finalizer(h.instance(), "")) ||
			marks.IsTenantFinalizer(name, h.instance(), h.id.Tenant())
		if isOwn && h.isFinalizer(name) {
			return true, nil
		}
	}
	if !h.HasFinalizer(h.parent) || h.otherHolder() != "" {
		return false, nil
	}
	return h.isGenuine()
}

// isGenuine reports whether the engine put the finalizer on the object, as opposed to someone copying it there.
// It did if it remembers the object matching, if the hold verifies, if the object was restored with its
// receipts, or if the terminating object still matches.
func (h *finalizerHolder) isGenuine() (bool, error) {
	if h.State.matchedUID == h.parent.UID || h.State.records.hadFinalizer {
		return true, nil
	}
	// After a restore the hold names another UID, and the receipts alone show that there is something to clean up.
	if receipts := h.receipts.receipts; receipts != nil && receipts.FirstUID != "" {
		return true, nil
	}
	for _, name := range h.finalizerNames {
		if _, verified := h.signer.ReadHold(name, h.parent); verified {
			return true, nil
		}
	}
	if !isTerminating(h.parent) {
		return false, nil
	}
	return h.matches()
}

// otherHolder names the other instance, if any, that added a finalizer whose name this rule uses too.
func (h *finalizerHolder) otherHolder() string {
	for _, name := range h.parent.Finalizers {
		if !h.isFinalizer(name) {
			continue
		}
		if holder, _ := h.signer.ReadHold(name, h.parent); holder != "" && holder != h.instance() {
			return holder
		}
	}
	return ""
}

// otherInstance names the other instance, if any, whose rule of the same name already manages the object.
// This instance then leaves the object alone.
func (h *finalizerHolder) otherInstance() string {
	self := h.instance()
	isDefault := self == marks.DefaultInstance
	// Another instance's signatures cannot be verified, so anyone who can edit the object can forge its claim.
	// A rule that leaves no records ignores such claims. Otherwise a tenant could switch a policy off.
	if h.parent == nil || !h.keepsRecords && !isDefault {
		return ""
	}
	if other := h.otherHolder(); other != "" {
		return other
	}
	// A field manager stays after its instance is uninstalled, so only a run with no instance name gives way to one.
	for _, entry := range h.parent.Managed {
		if other, ok := marks.StatusInstance(entry.Manager, h.id.Name); ok && isDefault && other != self {
			return other
		}
	}
	claimants := marks.ReceiptInstances(h.id.Name, h.parent)
	for _, finalizer := range h.parent.Finalizers {
		if instance, ok := marks.FinalizerInstance(finalizer, h.id.Name); ok {
			claimants = append(claimants, instance)
		}
	}
	return instanceToYieldTo(self, claimants)
}

// instanceToYieldTo returns the claimant of an object to which an instance must leave it, or "".
// If both have a claim, as when they started at the same moment, a named instance
// wins over the default one, and otherwise the name that sorts first.
func instanceToYieldTo(self string, claimants []string) string {
	for _, other := range claimants {
		winsTie := self == marks.DefaultInstance || other != marks.DefaultInstance && other < self
		if other != self && (winsTie || !slices.Contains(claimants, self)) {
			return other
		}
	}
	return ""
}
