package pass

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/openapi"
)

// displacement is the fields of a target that have to go for a patch to be valid: see [merge.Displaced].
type displacement struct {
	// target has all its fields, and after is its value with the patch.
	target *object.Object
	after  map[string]any
	schema *openapi.Schema
	fields []merge.Extra
}

// setOrDisplace calls set. If the server refuses that because the patch sets one of two alternatives and the target has
// the other, it calls set again with a partial object that removes the other.
func (pt *patcher) setOrDisplace(
	action *rules.Action, target *object.Object, partial map[string]any, set partialFunc,
) error {
	refusal := set(action, target, partial)
	if !apierrors.IsInvalid(refusal) || action.Patch.Subresource != "" {
		return refusal
	}
	edit := func(before map[string]any, schema *openapi.Schema) (map[string]any, error) {
		return merge.Partial(before, partial, schema)
	}
	found, err := pt.findDisplaced(target, partial, edit, refusal)
	if err != nil {
		return err
	}
	return set(action, found.target, merge.WithRemovals(partial, found.fields, found.schema))
}

// sendRevert is patchDesired for a patch that puts old values back. While the rule's value was in force, the server may
// have added a default that cannot stand beside the old one.
func (pt *patcher) sendRevert(change Change, request world.Patch) (*object.Object, error) {
	after, refusal := pt.writer.patchDesired(change, request)
	if !apierrors.IsInvalid(refusal) || request.Subresource != "" {
		return after, refusal
	}
	edit := func(before map[string]any, _ *openapi.Schema) (map[string]any, error) {
		return merge.Patch(before, request.Body), nil
	}
	found, err := pt.findDisplaced(request.Target, nil, edit, refusal)
	if err != nil {
		return nil, err
	}
	reverted := merge.Without(found.after, found.fields, found.schema)
	body := merge.Diff(merge.Content(found.target.Value()), merge.Content(reverted))
	if metadata := request.Body["metadata"]; metadata != nil {
		body["metadata"] = metadata
	}
	request.Body = body
	return pt.writer.patchDesired(change, request)
}

// findDisplaced finds the fields that an edit displaces. If there are none, it returns the server's refusal.
func (pt *patcher) findDisplaced(
	target *object.Object, declared map[string]any, edit editFunc, refusal error,
) (*displacement, error) {
	causes := merge.CausesOf(refusal)
	if !causes.NameFields() || causes.InMetadata() || causes.SayImmutable() {
		return nil, refusal
	}
	live, err := pt.writer.getUnchanged(target)
	if err != nil {
		return nil, err
	}
	before, schema, err := pt.valueToPatch(live, "")
	if err != nil {
		return nil, err
	}
	after, err := edit(before, schema)
	if err != nil {
		return nil, refusal
	}
	displaced, err := merge.Displaced(before, after, declared, causes, schema, pt.writer.trial(live, pt.patchManager()))
	if errors.Is(err, merge.ErrNoRemovalHelps) || errors.Is(err, merge.ErrUndecided) {
		return nil, refusal
	}
	return &displacement{target: live, after: after, schema: schema, fields: displaced}, prefix(target.String(), err)
}
