package pass

import (
	"errors"
	"maps"
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// record is what the rule has overwritten on one target for the pass's object.
type record struct {
	// target may have only its metadata, until it is written or read live.
	target *object.Object
	// annotation is where the record is stored, if it is.
	annotation string
	fields     []marks.Overwrite
	// stated holds the fields that this pass has stated.
	stated map[string]bool
}

func fieldID(subresource string, at any) string {
	return subresource + " " + jsonvalue.Hash(at)
}

func mayHoldRecord(o *object.Object) bool { return slices.ContainsFunc(o.Annotations, marks.IsRevert) }

func (p *pass) recordOn(o *object.Object) *record {
	for annotation, stored := range p.signer.ReadReverts(o) {
		if p.namesParent(stored.Claim) {
			return &record{target: o, annotation: annotation, fields: stored.Fields}
		}
	}
	return nil
}

// patchRevertibly is patch with revert.
func (p *pass) patchRevertibly(s *step, target *object.Object, partial map[string]any) error {
	if target.Kind.GroupKind() == secretKind && partial["data"] != nil {
		return errors.New("revert would keep a Secret's values in an annotation")
	}
	inv, key, subresource := p.stock(), target.Unversioned(), s.Patch.Subresource
	r := p.recordOn(target)
	if r == nil {
		r = &record{}
	}
	if known := inv.records[key]; known != nil {
		r.stated = known.stated
	}
	r.target = target
	put(&inv.records, key, r)

	before, schema, err := p.document(target, subresource)
	if err != nil || before == nil {
		return err
	}
	m := merger{original: func(at route, current any) any { return r.original(subresource, at, current) }}
	merged, err := m.merge(nil, 0, before, partial, schema)
	if err != nil {
		return prefix(target.String(), err)
	}
	after, _ := merged.(map[string]any)
	body, err := editOf(target, subresource, before, after)
	if err != nil {
		return err
	}
	overwrites := r.state(subresource, m.settings)
	if len(body) == 0 && r.annotation == "" {
		return nil
	}
	// A settled record needs its watch too: the ledger forgets the places of a rule that was removed for a while.
	if err := p.world.Prepare(p.ctx, ChildScope{Cluster: target.Cluster, Kind: target.Kind, Patched: true}, target.Namespace); err != nil || len(body) == 0 {
		return err
	}
	if err := p.recordClusters(target.Cluster); err != nil {
		return err
	}
	change := Change{Effect: Patched, Action: s.Name}
	if subresource == "" {
		return p.writeRecord(change, r, overwrites, body)
	}
	// A subresource takes no annotation, so the record goes first.
	if err := p.writeRecord(Change{Effect: Recorded, Action: s.Name, Detail: "revert"}, r, overwrites, map[string]any{}); err != nil || r.target == nil {
		return err
	}
	r.target, err = p.writeEdit(change, r.target, subresource, body)
	return err
}

// original gives what a field held before the rule set it, unless someone has changed it since.
func (r *record) original(subresource string, at route, current any) any {
	for _, field := range r.fields {
		if field.Subresource == subresource && jsonvalue.Equal(field.Path.JSON, []any(at)) && holdsAll(current, field.Set.JSON, nil) {
			return field.Was.JSON
		}
	}
	return current
}

// state notes the settings of a patch, and gives the fields that the record must hold once it is written.
func (r *record) state(subresource string, settings []setting) []marks.Overwrite {
	fields, places := slices.Clone(r.fields), map[string]int{}
	for i, field := range fields {
		places[fieldID(field.Subresource, field.Path.JSON)] = i
	}
	for _, s := range settings {
		id := fieldID(subresource, []any(s.route))
		put(&r.stated, id, true)
		if s.unchanged {
			continue
		}
		field := marks.Overwrite{Subresource: subresource, Path: marks.Value{JSON: []any(s.route)}, Was: marks.Value{JSON: s.was}, Set: marks.Value{JSON: s.set}}
		if s.was == nil {
			field.Existed = s.existed
		}
		i, known := places[id]
		if !known {
			fields = append(fields, field)
			continue
		}
		if holdsAll(s.was, fields[i].Set.JSON, s.schema) {
			field.Was, field.Existed = fields[i].Was, fields[i].Existed
		}
		fields[i] = field
	}
	return fields
}

// writeRecord stores a record, or removes an empty one, in one patch with other changes.
func (p *pass) writeRecord(change Change, r *record, overwrites []marks.Overwrite, body map[string]any) error {
	metadata := copyOf(body["metadata"])
	labels, annotations := copyOf(metadata["labels"]), copyOf(metadata["annotations"])
	label, annotation := marks.PatchedLabel(p.signer.Instance()), ""
	if r.annotation != "" {
		annotations[r.annotation] = nil
	}
	if len(overwrites) > 0 {
		claim := p.signer.Claim(p.rule.Name, p.object)
		sealed, err := p.signer.SealRevert(r.target, marks.Revert{Claim: claim, Fields: overwrites})
		if err != nil {
			return err
		}
		annotation = marks.RevertAnnotation(claim)
		labels[label], annotations[annotation] = "true", sealed
	} else if len(p.signer.ReadReverts(r.target)) <= 1 {
		labels[label] = nil
	}
	metadata["labels"], metadata["annotations"], body["metadata"] = labels, annotations, metadata
	after, err := p.writeEdit(change, r.target, "", body)
	if err == nil {
		r.target, r.annotation, r.fields = after, annotation, overwrites
	}
	return err
}

// revertUnstated puts back the recorded fields that this pass has not stated.
func (p *pass) revertUnstated() error {
	inv := p.stock()
	var tasks []task
	for _, key := range slices.SortedFunc(maps.Keys(inv.records), object.Ref.Compare) {
		r := inv.records[key]
		unstated := func(field marks.Overwrite) bool { return !r.stated[fieldID(field.Subresource, field.Path.JSON)] }
		if r.target != nil && r.target.Deleting.IsZero() && slices.ContainsFunc(r.fields, unstated) {
			tasks = append(tasks, task{r.target.Ref, func() error { return p.revert(r, unstated) }})
		}
	}
	var failures faults
	p.perform(tasks, &failures)
	return failures.err()
}

func (p *pass) revert(r *record, unstated func(marks.Overwrite) bool) error {
	// Fields that the rule no longer names are in no projection.
	live, err := p.get(r.target.Ref, AsRule, "")
	if err != nil || live == nil || live.UID != r.target.UID {
		return err
	}
	if live.Annotations.Get(r.annotation) != p.newestOr(r.target).Annotations.Get(r.annotation) {
		return stalef("%s has changed", live.Ref)
	}
	if p.current != nil && live.UID == p.current.UID && live.ResourceVersion != p.current.ResourceVersion && !p.dry {
		return stalef("%s has changed", live.Ref)
	}
	r.target = live
	for _, subresource := range [...]string{"scale", "status", ""} {
		undone := slices.DeleteFunc(slices.Clone(r.fields), func(field marks.Overwrite) bool { return field.Subresource != subresource || !unstated(field) })
		if len(undone) == 0 && subresource != "" {
			continue
		}
		before, schema, err := p.document(r.target, subresource)
		if err != nil || before == nil {
			return err
		}
		var after any = before
		for _, field := range slices.Backward(undone) {
			after = undo(after, asList(field.Path.JSON), 0, field, schema)
		}
		body, err := editOf(r.target, subresource, before, copyOf(after))
		switch {
		case err != nil:
			return err
		case subresource == "":
			return p.writeRecord(Change{Effect: Reverted}, r, slices.DeleteFunc(slices.Clone(r.fields), unstated), body)
		case len(body) > 0:
			if r.target, err = p.writeEdit(Change{Effect: Reverted}, r.target, subresource, body); err != nil || r.target == nil {
				return err
			}
		}
	}
	return nil
}

func (p *pass) newestOr(o *object.Object) *object.Object {
	if newest := p.newest(o); newest != nil {
		return newest
	}
	return o
}

// undo gives a value with one field put back, unless someone has changed that since. Nil stands for absent.
func undo(value any, at route, depth int, field marks.Overwrite, schema *openapi.Schema) any {
	if depth == len(at) {
		// An empty map is held by any, but what others have put in it is theirs.
		set, isMap := field.Set.JSON.(map[string]any)
		if filled := isMap && len(set) == 0 && len(copyOf(value)) > 0; !filled && holdsAll(value, field.Set.JSON, schema) {
			return field.Was.JSON
		}
		return value
	}
	if value == nil && field.Was.JSON == nil {
		return nil
	}
	// A map or list that the patch itself brought goes with its last entry.
	brought := field.Was.JSON == nil && depth > field.Existed
	if name, isField := at[depth].(string); isField {
		entries := copyOf(value)
		below, _ := schema.Field(name)
		if entries[name] = undo(entries[name], at, depth+1, field, below); entries[name] == nil {
			delete(entries, name)
		}
		if len(entries) == 0 && (brought || value == nil) {
			return nil
		}
		return entries
	}
	items := asList(value)
	i := findItem(items, at[depth], schema)
	if i < 0 {
		return value
	}
	items[i] = undo(items[i], at, depth+1, field, schema.Items())
	if items = asList(items); len(items) == 0 && brought {
		return nil
	}
	return items
}
