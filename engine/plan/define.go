package plan

import (
	"context"
	"errors"

	"windvane.dev/windvane/engine/crd"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/engine/world"
)

// planCRD adds to the plan what the rule's define would do to its CustomResourceDefinition.
func (p *rulePlanner) planCRD(ctx context.Context) error {
	if p.rule.Definition == nil {
		return nil
	}
	if clash := crd.Clashes(p.files.Rules, p.instance.Rules())[p.rule.Name]; clash != nil {
		return &crd.InvalidError{Position: clash.Position, Err: errors.New(clash.Message)}
	}
	ref := crd.Ref(p.rule)
	stored, err := p.cache.ClientFor(ref).Get(ctx, ref, world.AsRule, "")
	if err != nil {
		return err
	}
	before, after := stored.Value(), p.rule.Definition
	change := Change{Effect: Create, Object: nameOf(ref), Action: "define", ref: ref}
	switch needed, err := crd.Compare(p.instance.Name, p.rule, before); {
	case err != nil || needed == crd.Unchanged:
		return err
	case needed == crd.Foreign:
		p.plan.Message = "its CRD is someone else's, so define leaves that as it is"
		return nil
	case needed == crd.Update:
		change.Effect = Update
		after = merge.Apply(before, after, marks.ChildManager(p.instance.Name), stored.Managed, nil)
		after["metadata"] = before["metadata"]
	}
	// A definition has no expressions, so it holds no Secret value.
	change.Diff = diff(before, after, nil, redact.Mask{Text: func(text string) string { return text }})
	p.plan.Changes = append(p.plan.Changes, change)
	return nil
}
