package pass

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
)

// reverter runs patches with revert: true. It stores the overwritten values in a
// signed annotation on the target, and puts them back once the rule stops setting a field.
type reverter struct {
	*passContext
	writer    *writer
	inventory *inventory
	patcher   *patcher
	receipts  *receiptStore
	// checked is true once putBack has succeeded.
	checked bool
}

// revertRecord is what the rule has overwritten on one target, on behalf of the watched object.
type revertRecord struct {
	// target may hold only metadata, until it is written or read from the server.
	target *object.Object
	// annotation is the key under which the record is stored. It is empty if it is not stored yet.
	annotation string
	fields     []marks.Overwrite
	// declared holds the fields that a patch of this pass sets. The others are to be reverted.
	declared map[merge.FieldID]bool
}

func (r *revertRecord) isUndeclared(field marks.Overwrite) bool {
	return !r.declared[merge.IDOf(field)]
}

// patch is the partialFunc of a patch with revert.
func (rv *reverter) patch(action *rules.Action, target *object.Object, partial map[string]any) error {
	if redact.IsSecret(target.Kind) && partial["data"] != nil {
		return errors.New("revert would keep a Secret's values in an annotation")
	}
	record, err := rv.recordFor(target)
	if err != nil {
		return err
	}
	subresource := action.Patch.Subresource
	before, schema, err := rv.patcher.valueToPatch(target, subresource)
	if err != nil || before == nil {
		return err
	}
	merged, err := merge.Revertible(before, partial, schema, subresource, record.fields)
	if err != nil {
		return prefix(target.String(), err)
	}
	body, err := patchBody(target, subresource, before, merged.Merged)
	if err != nil {
		return err
	}
	for _, id := range merged.Declared {
		lazymap.Put(&record.declared, id, true)
	}
	if len(body) == 0 && record.annotation == "" {
		return nil
	}
	// The target's kind must be watched even if there is nothing to write: the
	// ledger forgets the scopes of a rule that was removed for a while, and its records remain.
	scope := world.ChildScope{Cluster: target.Cluster, Kind: target.Kind, Patched: true}
	if err := rv.World.Prepare(rv.ctx, scope, target.Namespace); err != nil || len(body) == 0 {
		return err
	}
	return rv.write(action, record, merged.Overwrites, body)
}

// recordFor returns the newest record of a target, and puts it in the inventory.
func (rv *reverter) recordFor(target *object.Object) (*revertRecord, error) {
	inv := rv.inventory.load()
	record, _, err := rv.newestRecord(target)
	if err != nil {
		return nil, err
	}
	if known := inv.records[target.Unversioned()]; known != nil {
		record.declared = known.declared
	}
	lazymap.Put(&inv.records, target.Unversioned(), record)
	return record, nil
}

// write sends a patch together with its record.
func (rv *reverter) write(action *rules.Action, r *revertRecord, fields []marks.Overwrite, body map[string]any) error {
	if err := rv.receipts.addClusters(r.target.Cluster); err != nil {
		return err
	}
	change := Change{Effect: Patched, Action: action.Name}
	if action.Patch.Subresource == "" {
		return rv.writeRecord(change, r, fields, body)
	}
	// A patch of a subresource cannot set an annotation. The record is written first, so that a crash loses no value.
	err := rv.writeRecord(Change{Effect: Recorded, Action: action.Name, Detail: "revert"}, r, fields, map[string]any{})
	if err == nil && r.target != nil {
		r.target, err = rv.patcher.send(change, r.target, action.Patch.Subresource, body)
	}
	return err
}

// writeRecord sends a merge patch that also stores a record with these fields, or removes the record if there are none.
func (rv *reverter) writeRecord(change Change, r *revertRecord, fields []marks.Overwrite, body map[string]any) error {
	metadata := merge.CopyMap(body["metadata"])
	body["metadata"] = metadata
	label := marks.PatchedLabel(rv.instance())
	if r.annotation != "" {
		// The old key differs from the new one if the rule has been renamed.
		setMetadataKey(metadata, "annotations", r.annotation, nil)
	}
	var annotation, sealed string
	if len(fields) > 0 {
		claim := rv.signer.Claim(rv.id.Name, rv.parent)
		var err error
		if sealed, err = rv.seal(r.target, claim, fields); err != nil {
			return err
		}
		annotation = marks.RevertAnnotation(claim)
		setMetadataKey(metadata, "annotations", annotation, sealed)
		setMetadataKey(metadata, "labels", label, "true")
	} else if !rv.hasOtherRecords(r) {
		setMetadataKey(metadata, "labels", label, nil)
	}
	after, err := rv.patcher.send(change, r.target, "", body)
	if err != nil {
		return err
	}
	if after == nil || sealed == "" {
		delete(rv.State.records.reverts, r.target.UID)
	} else {
		rv.remember(after, annotation, sealed)
	}
	*r = revertRecord{target: after, annotation: annotation, fields: fields, declared: r.declared}
	return nil
}

// hasOtherRecords reports whether the target of a record also has one for another rule or parent.
func (rv *reverter) hasOtherRecords(r *revertRecord) bool {
	records := rv.signer.ReadReverts(r.target)
	delete(records, r.annotation)
	return len(records) > 0
}

// revertUndeclared puts back the recorded fields that no patch of this pass has set.
func (rv *reverter) revertUndeclared() error {
	if err := rv.putBack(); err != nil {
		return err
	}
	records := rv.inventory.load().records
	var tasks []task
	for _, key := range slices.SortedFunc(maps.Keys(records), object.Ref.Compare) {
		r := records[key]
		if r.target != nil && !isTerminating(r.target) && slices.ContainsFunc(r.fields, r.isUndeclared) {
			tasks = append(tasks, task{ref: r.target.Ref, do: func() error { return rv.revert(r) }})
		}
	}
	return rv.writer.runAll(tasks)
}

func (rv *reverter) revert(r *revertRecord) error {
	// The cache keeps only the fields that the rule names, and it no longer names these.
	live, err := rv.writer.getWhole(r.target.Ref)
	if err != nil || live == nil || live.UID != r.target.UID {
		return err
	}
	known := cmp.Or(rv.writer.newest(r.target), r.target)
	recordChanged := live.Annotations.Get(r.annotation) != known.Annotations.Get(r.annotation)
	parentChanged := rv.current != nil && live.UID == rv.current.UID && !sameVersion(live, rv.current)
	if recordChanged || parentChanged {
		return changedSinceRead(live.Ref)
	}
	r.target = live

	// The subresources go first, because the record must stay until everything is back.
	for _, subresource := range [...]string{"scale", "status"} {
		body, err := rv.undoPatch(r, subresource)
		if err == nil && len(body) > 0 {
			r.target, err = rv.patcher.send(Change{Effect: Reverted}, r.target, subresource, body)
		}
		if err != nil || r.target == nil {
			return err
		}
	}
	body, err := rv.undoPatch(r, "")
	if err != nil {
		return err
	}
	remaining := slices.DeleteFunc(slices.Clone(r.fields), r.isUndeclared)
	return rv.writeRecord(Change{Effect: Reverted}, r, remaining, merge.CopyMap(body))
}

// undoPatch returns the merge patch that puts back the undeclared fields of one subresource, or of the object itself.
func (rv *reverter) undoPatch(r *revertRecord, subresource string) (map[string]any, error) {
	undone := slices.DeleteFunc(slices.Clone(r.fields), func(field marks.Overwrite) bool {
		return field.Subresource != subresource || !r.isUndeclared(field)
	})
	if len(undone) == 0 {
		return nil, nil
	}
	before, schema, err := rv.patcher.valueToPatch(r.target, subresource)
	if err != nil || before == nil {
		return nil, err
	}
	return patchBody(r.target, subresource, before, merge.Undo(before, undone, schema))
}
