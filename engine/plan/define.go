package plan

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/jsonvalue"
)

// definitionError is a fault of define that only the cluster can show.
type definitionError struct{ error }

// Redefines reports whether an instance would write a rule's definition over the CRD that is stored.
// If not, foreign says that this is because the CRD is someone else's.
func Redefines(instance string, rule *rules.Rule, stored map[string]any) (writes, foreign bool, err error) {
	maker, hash, _ := strings.Cut(object.TextAt(stored, "metadata", "annotations", marks.DefinitionAnnotation), " ")
	switch {
	case hash == jsonvalue.Hash(rule.Definition):
		return false, false, nil
	case maker == "" || instance == marks.DefaultInstance && maker != instance:
		return false, true, nil
	}
	if err := rules.CheckDefinitionUpdate(stored, rule.Definition); err != nil {
		return false, false, definitionError{fmt.Errorf("%s: %w", rule.PositionOf("define"), err)}
	}
	return true, false, nil
}

// define adds the change to the rule's CRD, if there is one.
func (t *trial) define(ctx context.Context) error {
	definition := t.next.Definition
	if definition == nil {
		return nil
	}
	ref := object.Ref{Kind: schema.FromAPIVersionAndKind(object.TextAt(definition, "apiVersion"), object.TextAt(definition, "kind")), Name: object.TextAt(definition, "metadata", "name")}
	crd, err := t.world.ClientFor(ref).Get(ctx, ref, world.AsRule, "")
	if err != nil {
		return err
	}
	c := Change{Effect: Create, Object: nameOf(ref, verbatim), Action: "define", ref: ref}
	var before map[string]any
	after := definition
	if crd != nil {
		before = crd.Value()
		writes, foreign, err := Redefines(t.Name, t.next, before)
		if foreign {
			t.plan.Message = "its CRD is someone else's, so define leaves that as it is"
		}
		if !writes {
			return err
		}
		c.Effect, after = Update, pass.Applied(before, definition, marks.ChildManager(t.Name), crd.Managed, nil)
		after["metadata"] = before["metadata"]
	}
	c.Diff = diff(before, after, nil, mask{redact: verbatim})
	t.plan.Changes = append(t.plan.Changes, c)
	return nil
}
