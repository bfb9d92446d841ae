package pass

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/jsonvalue"
)

// remember keeps the sealed record of a target for later passes.
func (rv *reverter) remember(target *object.Object, annotation, sealed string) {
	known := &object.Object{Ref: target.Ref, UID: target.UID, Annotations: object.Pairs{{Key: annotation, Value: sealed}}}
	lazymap.Put(&rv.State.records.reverts, target.UID, known)
}

// hasRecordOf reports whether a target has the very record that is remembered for it.
func hasRecordOf(target, known *object.Object) bool {
	record := known.Annotations[0]
	return target.UID == known.UID && target.Annotations.Get(record.Key) == record.Value
}

// serialOf returns the serial number of the record under one annotation of an object.
func (rv *reverter) serialOf(o *object.Object, annotation string) int64 {
	return rv.signer.ReadReverts(o)[annotation].Serial
}

// newestRecord returns the record of a target. If the target has none or an older one than is
// remembered, it returns the remembered one, and reports that it was lost.
func (rv *reverter) newestRecord(target *object.Object) (_ *revertRecord, lost bool, _ error) {
	stored := cmp.Or(rv.inventory.readRecord(target), &revertRecord{target: target})
	var remembered *revertRecord
	if known := rv.State.records.reverts[target.UID]; known != nil && hasRecordOf(target, known) {
		return stored, false, nil
	} else if known != nil {
		remembered = rv.inventory.readRecord(known)
	}
	serial := rv.serialOf(target, stored.annotation)
	if remembered == nil || serial > rv.serialOf(remembered.target, remembered.annotation) {
		if stored.annotation != "" {
			rv.remember(target, stored.annotation, target.Annotations.Get(stored.annotation))
		}
		return stored, false, nil
	}
	fields, err := rv.withValuesThatCameBack(remembered.fields, stored)
	annotation := cmp.Or(stored.annotation, remembered.annotation)
	return &revertRecord{target: target, annotation: annotation, fields: fields}, true, err
}

// withValuesThatCameBack adds to some fields those of an older record whose values came back together with it, as
// those in a Pod template do in a rollback. The rule set those values, so they must not be taken for someone else's.
func (rv *reverter) withValuesThatCameBack(fields []marks.Overwrite, older *revertRecord) ([]marks.Overwrite, error) {
	for _, field := range older.fields {
		i := slices.IndexFunc(fields, func(f marks.Overwrite) bool { return merge.IDOf(f) == merge.IDOf(field) })
		if i >= 0 && jsonvalue.Equal(fields[i].Set.JSON, field.Set.JSON) {
			continue
		}
		value, schema, err := rv.patcher.valueToPatch(older.target, field.Subresource)
		switch {
		case err != nil:
			return nil, err
		case value == nil || jsonvalue.Equal(merge.Undo(value, []marks.Overwrite{field}, schema), value):
			// The field does not hold the older value.
		case i >= 0:
			fields[i] = field
		default:
			fields = append(fields, field)
		}
	}
	return fields, nil
}

// putBack remembers the records that the targets have, and writes those again that a target has lost.
// It does so once in a pass, before any action, because a pass that waits or fails may not reach the patch.
func (rv *reverter) putBack() error {
	reverts := func(action *rules.Action) bool { return action.Patch != nil && action.Patch.Revert }
	if rv.checked || len(rv.State.records.reverts) == 0 && !slices.ContainsFunc(rv.rule.Actions, reverts) {
		return nil
	}
	missing := maps.Clone(rv.State.records.reverts)
	for _, r := range rv.inventory.load().records {
		if known := rv.State.records.reverts[r.target.UID]; known == nil {
			rv.remember(r.target, r.annotation, r.target.Annotations.Get(r.annotation))
		} else if hasRecordOf(r.target, known) && !rv.isRenewed(r) {
			delete(missing, known.UID)
		}
	}
	byRef := func(a, b *object.Object) int { return a.Compare(b.Ref) }
	var tasks []task
	for _, known := range slices.SortedFunc(maps.Values(missing), byRef) {
		hides := func(scope world.UnsyncedScope) bool {
			return scope.Patched && scope.Cluster == known.Cluster && scope.Kind.GroupKind() == known.Kind.GroupKind()
		}
		if !slices.ContainsFunc(rv.inventory.unsynced, hides) {
			tasks = append(tasks, task{ref: known.Ref, do: func() error { return ignoreLasting(rv.putBackOn(known)) }})
		}
	}
	err := rv.writer.runAll(tasks)
	rv.checked = err == nil
	return err
}

func (rv *reverter) isRenewed(r *revertRecord) bool {
	return rv.Requested && rv.renews(rv.signer.ReadReverts(r.target)[r.annotation].On)
}

// putBackOn reads a target whose record the cache does not show, and writes that again unless the target is gone.
func (rv *reverter) putBackOn(known *object.Object) error {
	live, err := rv.writer.getWhole(known.Ref)
	switch {
	case err != nil:
		return err
	case live == nil || live.UID != known.UID:
		delete(rv.State.records.reverts, known.UID)
		return nil
	case rv.current != nil && live.UID == rv.current.UID && !sameVersion(live, rv.current):
		return changedSinceRead(live.Ref)
	}
	r, lost, err := rv.newestRecord(live)
	if err != nil {
		return err
	}
	lazymap.Put(&rv.inventory.records, live.Unversioned(), r)
	if !lost && !rv.isRenewed(r) || rv.parent == nil {
		return nil // Without a parent, the fields are about to be reverted.
	}
	return rv.writeRecord(Change{Effect: Recorded, Detail: "revert"}, r, r.fields, map[string]any{})
}

// ignoreLasting drops an error that may last, such as a lost permission or a kind that is no longer served.
// The record then stays in memory, and one target cannot stop all other work for the object.
func ignoreLasting(err error) error {
	_, unavailable := errors.AsType[*world.UnavailableError](err)
	if isTransient(err) && !unavailable && !apierrors.IsForbidden(err) || skipsStatus(err) {
		return err
	}
	return nil
}

// seal returns the annotation value of a record with these fields. If they are the remembered ones it returns the
// same value, so that the writer can tell a patch that someone keeps undoing.
func (rv *reverter) seal(target *object.Object, claim marks.Claim, fields []marks.Overwrite) (string, error) {
	record := marks.Revert{Claim: claim, Fields: fields, On: marks.NameOf(target.Ref), UID: target.UID}
	if known := rv.State.records.reverts[target.UID]; known != nil {
		last := known.Annotations[0]
		record.Serial = rv.serialOf(known, last.Key)
		if sealed, err := rv.signer.SealRevert(target, record); err != nil || sealed == last.Value {
			return sealed, err
		}
	}
	record.Serial = marks.NextSerial(record.Serial, rv.Now)
	return rv.signer.SealRevert(target, record)
}
