package plan

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/crd"
	"windvane.dev/windvane/engine/object"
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
	if clash := crd.Clashes(p.files.Rules, p.instance.stableRules())[p.rule.Name]; clash != nil {
		return &crd.InvalidError{Position: clash.Position, Err: errors.New(clash.Message)}
	}
	ref := crd.Ref(p.rule)
	stored, err := p.cache.ClientFor(ref).Get(ctx, ref, world.AsRule, "")
	if err != nil {
		return err
	}
	before := stored.Value()
	outcome, err := crd.Plan(p.instance.Name, p.rule, before)
	p.plan.Message = outcome.Notice()
	after := outcome.CRD
	change := Change{Effect: Create, Object: nameOf(ref), Action: "define", ref: ref}
	switch {
	case err != nil || outcome.Change == crd.Unchanged:
		return err
	case outcome.Change == crd.Foreign:
		p.plan.Message = "its CRD is someone else's, so define leaves that as it is"
		return nil
	case outcome.Change == crd.Update:
		change.Effect = Update
		after = merge.Apply(before, after, marks.ChildManager(p.instance.Name), stored.Managed, nil)
		after["metadata"] = before["metadata"]
	}
	if p.options.Server {
		if err := p.tryCRD(ctx, ref, stored, after); err != nil {
			return err
		}
	}
	// A definition has no expressions, so it holds no Secret value.
	change.Diff = diff(before, after, nil, redact.Mask{Text: unredacted})
	p.plan.Changes = append(p.plan.Changes, change)
	return nil
}

// tryCRD makes a server-side dry run of the write of a CRD. stored is nil if that is new.
func (p *rulePlanner) tryCRD(ctx context.Context, ref object.Ref, stored *object.Object, after map[string]any) error {
	server := dryRunClient{pool: p.pool}
	_, err := server.save(ctx, ref, stored, after)
	server.warnings.Release(unredacted)
	if apierrors.IsInvalid(err) {
		return &crd.InvalidError{Position: p.rule.PositionOf("define"), Err: err}
	}
	return err
}
