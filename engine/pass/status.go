package pass

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/template"
)

// writeStatus writes status and conditions for the outcome of the actions, and gives the outcome of the whole pass.
func (p *pass) writeStatus(outcome error) error {
	if p.rule.Status == nil && len(p.rule.Conditions) == 0 || p.current == nil || cutShort(outcome) {
		return outcome
	}
	// A slow list after a restart is no news about the object.
	if unavailable, ok := errors.AsType[*UnavailableError](outcome); ok && unavailable.Pending {
		return outcome
	}
	reason, _ := classify(outcome)
	message := ""
	if outcome != nil {
		message = p.message(outcome)
	}
	p.outcome, p.lenient = map[string]any{"ok": outcome == nil, "reason": string(reason), "message": message}, true

	var unrendered faults
	err := p.updateStatus(&unrendered)
	if err == nil && outcome == nil && unrendered.count > 0 {
		reason, retry := classify(unrendered.worst)
		retry.wanted = retry.transient
		return &stop{reason, unrendered.err(), retry}
	}
	if err != nil && severity(err) >= severity(outcome) || outcome == nil {
		return prefix("status", err)
	}
	return outcome
}

func (p *pass) updateStatus(unrendered *faults) error {
	resource, err := p.world.Resource(p.ctx, "", p.current.Kind)
	if err != nil {
		return err
	}
	value := p.current.Value()
	before, _ := value["status"].(map[string]any)
	ownership := p.statusOwnership()
	after := p.renderStatus(before, ownership, unrendered)

	// The generation is that which the pass judged.
	generation, _ := fields.Path{"metadata", "generation"}.Get(p.value).(int64)
	stated, err := p.renderConditions(unrendered)
	if err != nil {
		return err
	}
	change := func(generation int64) map[string]any {
		if len(p.rule.Conditions) > 0 {
			after["conditions"] = stated.over(asList(before["conditions"]), ownership["f:conditions"], generation, p.now)
		}
		if len(after) == 0 && before == nil {
			return nil
		}
		return changeOf(p.current.Kind, map[string]any{"status": value["status"]}, map[string]any{"status": after})
	}
	body := change(generation)
	if len(body) == 0 {
		return nil
	}
	request := Patch{
		Target: p.current, Subresource: "status", Body: body,
		Manager: marks.StatusManager(p.signer.Instance(), p.rule.Name), Reads: p.parentReads,
	}
	if !resource.HasStatus {
		// With no subresource, this very write raises the generation.
		if request.Subresource = ""; generation > 0 {
			request.Body = change(generation + 1)
		}
	}
	_, err = p.statePatch(Change{Effect: StatusWritten}, request)
	return err
}

// statusOwnership gives the fields of status that the rule has written.
func (p *pass) statusOwnership() owned {
	all := owned{}
	for _, entry := range p.current.Managed {
		if slices.ContainsFunc(p.names, func(name string) bool { return entry.Manager == marks.StatusManager(p.signer.Instance(), name) }) {
			all.absorb(parseOwned(entry.Fields)["f:status"])
		}
	}
	return all
}

// renderStatus lays the rendered fields over the present ones, and takes out those that the rule wrote and no longer states.
func (p *pass) renderStatus(before map[string]any, ownership owned, unrendered *faults) map[string]any {
	if p.rule.Status == nil {
		return copyOf(before)
	}
	rendered, failures := p.rule.Status.RenderPartial(p.env())
	stated, isMap := p.secrets.redactValue(rendered).(map[string]any)
	if !isMap && rendered != nil {
		failures = append(failures, template.Failure{Err: errors.New("it must give a map")})
	}
	var spared []fields.Path
	if len(p.rule.Conditions) > 0 {
		spared = append(spared, fields.Path{"conditions"})
	}
	for _, failure := range failures {
		unrendered.add(prefix("status", failure.Err))
		spared = append(spared, failure.Path)
	}
	lay := func(ownership owned) map[string]any {
		return overlay(before, stated, ownership, fields.Of(spared...), func() *openapi.Schema {
			schema, _ := p.world.Schema(p.ctx, "", p.current.Kind) // With none, no key of another writer is lost.
			status, _ := schema.Field("status")
			return status
		})
	}
	after := lay(ownership)
	if len(ownership) == 0 {
		if whole := lay(named(p.rule.Status)); !jsonvalue.Equal(whole, after) && p.untracked() {
			return whole
		}
	}
	return after
}

// untracked reports whether the server records no managers for the object, as for one that
// was created with no fields. Then the fields that status names count as the rule's.
func (p *pass) untracked() bool {
	live, err := p.get(p.ref, AsRule, "")
	return err == nil && live != nil && len(live.Managed) == 0
}

func named(t *template.Template) owned {
	tree := owned{}
	for _, key := range t.Keys() {
		if below := t.Field(key); below != nil {
			tree["f:"+key] = named(below)
		}
	}
	return tree
}

// overlay merges maps key by key, except one that the schema makes atomic.
func overlay(before, stated map[string]any, ownership owned, spared *fields.Set, schema lazySchema) map[string]any {
	after := copyOf(before)
	keys := slices.Collect(maps.Keys(stated))
	for name := range ownership {
		if key, isField := strings.CutPrefix(name, "f:"); isField && stated[key] == nil {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		node, isOwned := ownership["f:"+key]
		entries, isMap := stated[key].(map[string]any)
		was, wasMap := before[key].(map[string]any)
		below := func() *openapi.Schema {
			field, _ := schema().Field(key)
			return field
		}
		switch {
		case stated[key] == nil && (!isOwned || spared.Child(key).Whole()):
		case wasMap && (isMap || stated[key] == nil) && (len(node) > 0 || spared.Child(key) != nil || len(was) == 0 || !below().AtomicMap()):
			merged := overlay(was, entries, node, spared.Child(key), below)
			if after[key] = merged; len(merged) == 0 && !isMap {
				delete(after, key)
			}
		case stated[key] == nil:
			delete(after, key)
		default:
			after[key] = stated[key]
		}
	}
	return after
}
