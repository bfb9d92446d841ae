package pass

import (
	"errors"
	"fmt"
	"maps"

	"k8s.io/client-go/kubernetes/scheme"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
)

// partialFunc sets the fields of a partial object on one target.
type partialFunc func(action *rules.Action, target *object.Object, partial map[string]any) error

// eachPartial renders the partial object of a patch action, and calls set for each target.
func (pt *patcher) eachPartial(run *actionRun, set partialFunc) {
	pt.eachTarget(run, func(e *env) (targetFunc, error) {
		rendered, err := run.Patch.Body.Render(e)
		partial, isMap := rendered.(map[string]any)
		if err == nil && !isMap && rendered != nil {
			err = errors.New("the patch must be a map")
		}
		return func(target *object.Object) error {
			partial := maps.Clone(partial)
			if err := pt.encodeStringData(target.Ref, partial); err != nil {
				return err
			}
			if err := checkReservedKeys(nil, partial); err != nil {
				return err
			}
			return pt.setOrDisplace(run.Action, target, partial, set)
		}, err
	})
}

// patch is the partialFunc of a patch without revert.
func (pt *patcher) patch(action *rules.Action, target *object.Object, partial map[string]any) error {
	return pt.edit(action, target, func(before map[string]any, schema *openapi.Schema) (map[string]any, error) {
		return merge.Partial(before, partial, schema)
	})
}

// jsonPatch applies RFC 6902 operations to the targets of an action.
func (pt *patcher) jsonPatch(run *actionRun) {
	pt.eachTarget(run, func(e *env) (targetFunc, error) {
		operations, err := run.Patch.Body.Render(e)
		return func(target *object.Object) error {
			return pt.edit(run.Action, target, func(before map[string]any, schema *openapi.Schema) (map[string]any, error) {
				after, err := merge.JSONPatch(before, merge.AsList(operations), run.Patch.FixedEnds, schema)
				if err != nil {
					return nil, err
				}
				return after, pt.encodeStringData(target.Ref, after)
			})
		}, err
	})
}

// editFunc returns an edited copy of an object's value.
type editFunc func(before map[string]any, schema *openapi.Schema) (map[string]any, error)

// edit computes the new value of a target in the engine, and sends the difference as a merge patch, if there is one.
func (pt *patcher) edit(action *rules.Action, target *object.Object, edit editFunc) error {
	subresource := action.Patch.Subresource
	before, schema, err := pt.valueToPatch(target, subresource)
	if err != nil || before == nil {
		return err
	}
	after, err := edit(before, schema)
	if err != nil {
		return prefix(target.String(), err)
	}
	body, err := patchBody(target, subresource, before, after)
	if err != nil || len(body) == 0 {
		return err
	}
	_, err = pt.send(Change{Effect: Patched, Action: action.Name}, target, subresource, body)
	return err
}

// valueToPatch returns the value to which a patch of a target or its subresource applies, and its schema.
// The value is nil if the target is gone.
func (pt *patcher) valueToPatch(target *object.Object, subresource string) (map[string]any, *openapi.Schema, error) {
	if subresource == "scale" && !scheme.Scheme.Recognizes(target.Kind) {
		// Built-in kinds keep their replicas in spec.replicas, as a Scale does. A custom resource may keep them anywhere.
		scale, err := pt.writer.get(target.Ref, world.AsRule, subresource)
		return scale.Value(), nil, err
	}
	value := target.Value()
	if redact.IsSecret(target.Kind) {
		pt.secrets.AddData(value)
	}
	schema, err := pt.schemaOf(target.Ref)
	return value, schema, err
}

// patchBody returns the merge patch from one value of a target to another.
// It refuses a change that the server would ignore, or that no rule may make.
func patchBody(target *object.Object, subresource string, before, after map[string]any) (map[string]any, error) {
	identity := [...]fields.Path{
		{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}, {"metadata", "uid"},
	}
	for _, path := range identity {
		if path.Get(before) != path.Get(after) {
			return nil, fmt.Errorf("%s: a patch cannot change %s", target.Ref, path)
		}
	}
	body := merge.ObjectDiff(target.Kind, before, after)
	for key := range body {
		if subresource == "status" && key != "status" || subresource == "scale" && key != "spec" {
			return nil, fmt.Errorf("%s: a patch of its %s cannot change %s", target.Ref, subresource, key)
		}
	}
	// A null for all labels or annotations would also remove the engine's own, which expressions
	// do not see. So the patch removes the visible ones by name.
	metadata, _ := body["metadata"].(map[string]any)
	for _, section := range [...]string{"labels", "annotations"} {
		if value, present := metadata[section]; present && value == nil {
			metadata[section] = merge.Diff(merge.CopyMap(fields.Path{"metadata", section}.Get(before)), nil)
		}
	}
	return body, checkReservedKeys(before, after)
}

// send sends a merge patch for a target. It returns the patched target, or nil if that is gone.
func (pt *patcher) send(
	change Change, target *object.Object, subresource string, body map[string]any,
) (*object.Object, error) {
	if _, setsStatus := body["status"]; setsStatus && subresource == "" {
		if resource, err := pt.World.Resource(pt.ctx, target.Cluster, target.Kind); err == nil && resource.HasStatus {
			return nil, fmt.Errorf("%s: the server ignores status here; use subresource: status", target.Ref)
		}
	}
	request := world.Patch{Target: target, Subresource: subresource, Body: body, Manager: pt.patchManager()}
	send := pt.writer.patchDesired
	switch change.Effect {
	case Patched:
		request.Reads = pt.readsAfterPatch(target)
	case Reverted:
		send = pt.sendRevert
	}
	after, err := send(change, request)
	if err == nil {
		pt.inventory.noteTargetChanged(target, after)
	}
	return after, err
}
