package pass

import (
	"errors"
	"fmt"
	"maps"

	"k8s.io/client-go/kubernetes/scheme"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
)

// patch sets fields on the targets.
func (p *pass) patch(s *step) {
	p.eachTarget(s, func(e *env) (func(*object.Object) error, error) {
		rendered, err := s.Patch.Body.Render(e)
		partial, isMap := rendered.(map[string]any)
		if err == nil && !isMap && rendered != nil {
			err = errors.New("the patch must be a map")
		}
		return func(target *object.Object) error {
			partial := maps.Clone(partial)
			if err := p.encodeSecret(target.Ref, partial); err != nil {
				return err
			}
			if err := checkReserved(nil, partial); err != nil {
				return err
			}
			if s.Patch.Revert {
				return p.patchRevertibly(s, target, partial)
			}
			return p.edit(s, target, func(before map[string]any, schema *openapi.Schema) (any, error) {
				return new(merger).merge(nil, 0, before, partial, schema)
			})
		}, err
	})
}

// edit writes what a function makes of a target, if that differs.
func (p *pass) edit(s *step, target *object.Object, change func(map[string]any, *openapi.Schema) (any, error)) error {
	before, schema, err := p.document(target, s.Patch.Subresource)
	if err != nil || before == nil {
		return err
	}
	changed, err := change(before, schema)
	if err != nil {
		return prefix(target.String(), err)
	}
	after, _ := changed.(map[string]any)
	body, err := editOf(target, s.Patch.Subresource, before, after)
	if err != nil || len(body) == 0 {
		return err
	}
	_, err = p.writeEdit(Change{Effect: Patched, Action: s.Name}, target, s.Patch.Subresource, body)
	return err
}

// editOf gives the merge patch for a change, and refuses one that the server would ignore or that is not a rule's to make.
func editOf(target *object.Object, subresource string, before, after map[string]any) (map[string]any, error) {
	body := changeOf(target.Kind, before, after)
	for _, path := range [...]fields.Path{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}, {"metadata", "uid"}} {
		if path.Get(before) != path.Get(after) {
			return nil, fmt.Errorf("%s: a patch cannot change %s", target.Ref, path)
		}
	}
	for key := range body {
		if subresource == "status" && key != "status" || subresource == "scale" && key != "spec" {
			return nil, fmt.Errorf("%s: a patch of its %s cannot change %s", target.Ref, subresource, key)
		}
	}
	// Removing all labels or annotations must leave the hidden ones, which are the engine's.
	if metadata, ok := body["metadata"].(map[string]any); ok {
		for _, section := range [...]string{"labels", "annotations"} {
			if value, stated := metadata[section]; stated && value == nil {
				metadata[section] = difference(copyOf(fields.Path{"metadata", section}.Get(before)), nil)
			}
		}
	}
	return body, checkReserved(before, after)
}

func (p *pass) writeEdit(change Change, target *object.Object, subresource string, body map[string]any) (*object.Object, error) {
	if _, stated := body["status"]; stated && subresource == "" {
		if resource, err := p.world.Resource(p.ctx, target.Cluster, target.Kind); err == nil && resource.HasStatus {
			return nil, fmt.Errorf("%s: the server ignores status here; use subresource: status", target.Ref)
		}
	}
	after, err := p.statePatch(change, Patch{Target: target, Subresource: subresource, Body: body, Manager: p.patchManager()})
	if err == nil {
		p.childChanged(target, after)
	}
	return after, err
}

// document gives what a patch of a target or its subresource is laid over, with its schema. It is nil if the target is gone.
func (p *pass) document(target *object.Object, subresource string) (map[string]any, *openapi.Schema, error) {
	if subresource == "scale" && !scheme.Scheme.Recognizes(target.Kind) {
		// A custom resource may keep its replicas anywhere.
		scale, err := p.get(target.Ref, AsRule, subresource)
		return scale.Value(), nil, err
	}
	value := target.Value()
	if target.Kind.GroupKind() == secretKind {
		p.secrets.addData(value)
	}
	schema, err := p.world.Schema(p.ctx, target.Cluster, target.Kind)
	if schema == nil {
		schema = openapi.Any()
	}
	return value, schema, err
}
