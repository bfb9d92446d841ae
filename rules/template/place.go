package template

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"windvane.dev/windvane/rules/jsonvalue"
)

// place is what is known of a position in the result, from the keys that lead to it.
type place struct {
	role role
	// guarded is set where a nil must not be left out.
	guarded bool
}

type role uint8

const (
	roleNone      role = iota // outside a manifest, or in a part of one that follows no conventions
	roleOther                 // anywhere else in a manifest
	roleTop                   // a manifest of a kind whose data and selector hold any values
	roleCoreTop               // a manifest that may be a ConfigMap, a Secret or a Service
	roleCoreSpec              // its spec
	roleMetadata              // any metadata
	roleContainer             // a container, or a list of them
	roleVariable              // an environment variable, or a list of them
	roleMatch                 // an entry of matchExpressions, or a list of them
	roleTexts                 // a map or list of strings
	roleNarrowing             // the same, which applies to everything if it is empty
	roleText                  // a string
)

func topPlace(options Options) place {
	if options.Manifest {
		return place{roleCoreTop, options.Strict}
	}
	return place{roleNone, options.Strict}
}

// forKind adjusts the top of a manifest to its kind. A patch states none, and may be for any.
func (p place) forKind(manifest any) place {
	entries, _ := manifest.(map[string]any)
	kind, stated := entries["kind"].(string)
	core := slices.Contains([]string{"ConfigMap", "Secret", "Service", "ReplicationController"}, kind)
	if p.role == roleCoreTop && stated && !core && !strings.Contains(kind, "${") {
		p.role = roleTop
	}
	return p
}

func (p place) wantsText() bool { return p.role == roleText }

func (p place) item() place {
	if p.role == roleTexts || p.role == roleNarrowing {
		p.role = roleText
	}
	return p
}

func (p place) field(key string) place {
	switch p.role {
	case roleNone:
		return p
	case roleText:
		return place{roleNone, p.guarded}
	case roleTexts, roleNarrowing:
		if key != "matchLabels" && key != "matchExpressions" {
			return place{roleText, p.guarded}
		}
	}
	selects := key == "selector" || strings.HasSuffix(key, "Selector") && key != "nodeSelector"
	return place{p.role.field(key), p.guarded || selects || key == "namespace" || key == "matchLabels" || key == "resourceNames"}
}

func (r role) field(key string) role {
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
		return roleVariable
	case "matchExpressions":
		return roleMatch
	case "matchLabels", "resourceNames":
		return roleNarrowing
	case "nodeSelector":
		return roleTexts
	case "labels", "annotations":
		return within(roleMetadata, roleTexts)
	case "name", "namespace":
		return within(roleMetadata, roleText)
	case "data", "stringData":
		return within(roleCoreTop, roleTexts)
	case "spec":
		return within(roleCoreTop, roleCoreSpec)
	case "selector":
		return within(roleCoreSpec, roleTexts)
	case "args", "command":
		return within(roleContainer, roleTexts)
	case "value":
		return within(roleVariable, roleText)
	case "values":
		return within(roleMatch, roleTexts)
	}
	return roleOther
}

// loss is a nil at a guarded place inside a computed value.
type loss struct{ path []string }

// conform fits a computed value to its place. It copies only what it changes.
func (p place) conform(v any) (fitted any, changed bool, lost *loss) {
	if p == (place{}) {
		return v, false, nil
	}
	switch v := v.(type) {
	case nil:
		if p.guarded {
			return nil, false, &loss{}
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

func (p place) conformList(list []any) (_ any, copied bool, _ *loss) {
	result, at := list, p.item()
	for i, item := range list {
		fitted, changed, lost := at.conform(item)
		if lost != nil {
			return nil, false, lost.under(strconv.Itoa(i))
		}
		dropped := item == nil && at.wantsText()
		if !copied && (changed || dropped) {
			result, copied = append(make([]any, 0, len(list)), list[:i]...), true
		}
		if copied && !dropped {
			result = append(result, fitted)
		}
	}
	return result, copied, nil
}

func (p place) conformMap(entries map[string]any) (_ any, copied bool, first *loss) {
	result := entries
	for key, value := range entries {
		at := p.field(key)
		fitted, changed, lost := at.conform(value)
		// The least key is reported, so that the error is always the same one.
		if lost != nil && (first == nil || key < first.path[0]) {
			first = lost.under(key)
		}
		dropped := value == nil && at.wantsText()
		if !copied && (changed || dropped) {
			result, copied = maps.Clone(entries), true
		}
		if dropped {
			delete(result, key)
		} else if changed {
			result[key] = fitted
		}
	}
	return result, copied, first
}

func (e *loss) under(key string) *loss {
	return &loss{append([]string{key}, e.path...)}
}

// widening is the error for a nil at a guarded place.
func widening(path []string, subject string) error {
	return fmt.Errorf("%s%s %w, and leaving it out would widen what this applies to", describe(path), subject, ErrNil)
}
