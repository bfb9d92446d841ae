package template

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"windvane.dev/windvane/rules/jsonvalue"
)

// position describes a location in the rendered value. It is inferred from the map keys that lead there, by Kubernetes
// naming conventions, so it needs no schema and also works for Pod templates in custom resources.
type position struct {
	role role
	// required is set where a nil is an error instead of being omitted, such as in a label selector.
	required bool
}

// role is what a position means in a manifest. It determines where scalars are converted to strings.
type role uint8

const (
	roleNone            role = iota // Not in a manifest, or in a part such as a CRD schema where keys are arbitrary.
	roleOther                       // A part of a manifest with no special meaning.
	roleTop                         // The top of a manifest whose data and spec.selector need not hold strings.
	roleCoreTop                     // The top of a manifest that may be a ConfigMap, a Secret or a Service.
	roleCoreSpec                    // The spec of a roleCoreTop.
	roleMetadata                    // The metadata of an object or of a template.
	roleContainer                   // A container, or a list of containers.
	roleEnvVar                      // An environment variable, or a list of them.
	roleMatchExpression             // An entry of matchExpressions, or a list of them.
	roleStrings                     // A map or a list of strings.
	roleFilter                      // matchLabels or resourceNames: strings that match everything when there are none.
	roleString                      // A string.
)

func topPosition(options Options) position {
	if options.Manifest {
		return position{role: roleCoreTop, required: options.Strict}
	}
	return position{role: roleNone, required: options.Strict}
}

// forKind refines the top position of a manifest by its kind. A patch or a computed kind may be for any kind.
func (p position) forKind(manifest any) position {
	entries, _ := manifest.(map[string]any)
	kind, declared := entries["kind"].(string)
	core := slices.Contains([]string{"ConfigMap", "Secret", "Service", "ReplicationController"}, kind)
	if p.role == roleCoreTop && declared && !core && !strings.Contains(kind, "${") {
		p.role = roleTop
	}
	return p
}

func (p position) wantsText() bool { return p.role == roleString }

// item returns the position of the items of a list at p.
func (p position) item() position {
	if p.role == roleStrings || p.role == roleFilter {
		p.role = roleString
	}
	return p
}

// field returns the position of the value under a key of a map at p.
func (p position) field(key string) position {
	switch p.role {
	case roleNone:
		return p
	case roleString:
		return position{role: roleNone, required: p.required}
	case roleStrings, roleFilter:
		if key != "matchLabels" && key != "matchExpressions" {
			return position{role: roleString, required: p.required}
		}
	}
	return position{role: p.role.field(key), required: p.required || limitsScope(key)}
}

// limitsScope reports whether a key restricts what an object applies to, so that omitting it would widen that.
func limitsScope(key string) bool {
	isSelector := key == "selector" || strings.HasSuffix(key, "Selector") && key != "nodeSelector"
	return isSelector || key == "matchLabels" || key == "namespace" || key == "resourceNames"
}

// field returns the role of the value under a key of a map with the role r.
func (r role) field(key string) role {
	// within applies to a key that has its special meaning only under one parent, such as labels under metadata.
	within := func(parent, child role) role {
		if r == parent {
			return child
		}
		return roleOther
	}
	switch key {
	case "openAPIV3Schema":
		return roleNone
	case "metadata":
		return roleMetadata
	case "containers", "initContainers", "ephemeralContainers":
		return roleContainer
	case "env":
		return roleEnvVar
	case "matchExpressions":
		return roleMatchExpression
	case "matchLabels", "resourceNames":
		return roleFilter
	case "nodeSelector":
		return roleStrings
	case "labels", "annotations":
		return within(roleMetadata, roleStrings)
	case "name", "namespace":
		return within(roleMetadata, roleString)
	case "data", "stringData":
		return within(roleCoreTop, roleStrings)
	case "spec":
		return within(roleCoreTop, roleCoreSpec)
	case "selector":
		return within(roleCoreSpec, roleStrings)
	case "args", "command":
		return within(roleContainer, roleStrings)
	case "value":
		return within(roleEnvVar, roleString)
	case "values":
		return within(roleMatchExpression, roleStrings)
	}
	return roleOther
}

// nilAt is the path, within the result of an expression, of a nil at a required position.
type nilAt struct{ path []string }

// conform adapts the result of an expression to its position. Where strings are required, it converts numbers and
// booleans and drops nils. It reports a nil at a required position. v may belong to a cached object, so conform copies
// the lists and maps that it changes.
func (p position) conform(v any) (fitted any, changed bool, missing *nilAt) {
	if p == (position{}) {
		return v, false, nil
	}
	switch v := v.(type) {
	case nil:
		if p.required {
			return nil, false, &nilAt{}
		}
	case bool, int64, float64:
		if p.wantsText() {
			text, _ := jsonvalue.Text(v)
			return text, true, nil
		}
	case []any:
		return p.conformList(v)
	case map[string]any:
		return p.conformMap(v)
	}
	return v, false, nil
}

func (p position) conformList(list []any) (_ any, copied bool, _ *nilAt) {
	result := list
	at := p.item()
	for i, item := range list {
		fitted, changed, missing := at.conform(item)
		if missing != nil {
			return nil, false, missing.under(strconv.Itoa(i))
		}
		dropped := item == nil && at.wantsText()
		if !copied && (changed || dropped) {
			result = append(make([]any, 0, len(list)), list[:i]...)
			copied = true
		}
		if copied && !dropped {
			result = append(result, fitted)
		}
	}
	return result, copied, nil
}

func (p position) conformMap(entries map[string]any) (_ any, copied bool, first *nilAt) {
	result := entries
	for key, value := range entries {
		at := p.field(key)
		fitted, changed, missing := at.conform(value)
		// Map order is random, so report the smallest key to keep the error message stable.
		if missing != nil && (first == nil || key < first.path[0]) {
			first = missing.under(key)
		}
		dropped := value == nil && at.wantsText()
		if !copied && (changed || dropped) {
			result = maps.Clone(entries)
			copied = true
		}
		if dropped {
			delete(result, key)
		} else if changed {
			result[key] = fitted
		}
	}
	return result, copied, first
}

// under returns the same location as seen from the enclosing list or map.
func (e *nilAt) under(key string) *nilAt {
	return &nilAt{path: append([]string{key}, e.path...)}
}

// wideningError returns the error for a nil at a required position. subject names what was nil.
func wideningError(path []string, subject string) error {
	return fmt.Errorf("%s%s %w, and leaving it out would widen what this applies to", pathPrefix(path), subject, ErrNil)
}
