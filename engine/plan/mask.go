package plan

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/world"
)

// mask hides the Secret values at and below one place in an object. A pass knows only
// today's values, and only long ones, so it also hides whatever lies where a rule puts one.
type mask struct {
	redact func(string) string
	// paths lead from here to what is secret.
	paths [][]string
}

// maskFor gives the mask of an object that a pass of either revision may have written.
// makers, unless nil, names the only actions that have applied it.
func (e *edit) maskFor(ref object.Ref, makers []string, redact func(string) string) mask {
	m := mask{redact: redact}
	if ref.Kind.GroupKind() == (schema.GroupKind{Kind: "Secret"}) {
		m.paths = [][]string{{"data"}, {"stringData"}}
	}
	for _, action := range e.secretive {
		makes := pass.MayWrite(action, world.ChildScope{Cluster: ref.Cluster, Kind: ref.Kind}) && (makers == nil || slices.Contains(makers, action.Name))
		if !makes && action.Patch == nil {
			continue
		}
		for _, path := range action.SecretPaths {
			switch {
			case len(path) == 0 || path[0] != string(action.Verb):
			case action.Patch != nil && action.Patch.Operations:
				m.paths = append(m.paths, nil)
			default:
				m.paths = append(m.paths, path[1:])
			}
		}
	}
	return m
}

func (m mask) whole() bool {
	return slices.ContainsFunc(m.paths, func(path []string) bool { return len(path) == 0 })
}

func (m mask) below(leads func(step string) bool) mask {
	if m.whole() {
		return m
	}
	next := mask{redact: m.redact}
	for _, path := range m.paths {
		if leads(path[0]) {
			next.paths = append(next.paths, path[1:])
		}
	}
	return next
}

func (m mask) key(name string) mask {
	return m.below(func(step string) bool { return step == name || strings.Contains(step, "${") })
}

// item is the same for all items of a list, as nils and merging move them.
func (m mask) item() mask {
	return m.below(func(step string) bool {
		_, err := strconv.Atoi(step)
		return err == nil
	})
}

// hide gives a copy of a value with nothing secret in it.
func (m mask) hide(value any) any {
	switch value := value.(type) {
	case nil:
		return nil
	case map[string]any:
		entries := make(map[string]any, len(value))
		for key, entry := range value {
			entries[m.redact(key)] = m.key(key).hide(entry)
		}
		return entries
	case []any:
		items, below := make([]any, len(value)), m.item()
		for i, item := range value {
			items[i] = below.hide(item)
		}
		return items
	}
	if m.whole() {
		return redact.Placeholder
	}
	if text, isText := value.(string); isText {
		return m.redact(text)
	}
	return value
}
