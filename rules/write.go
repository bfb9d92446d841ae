package rules

import (
	"slices"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/template"
	"windvane.dev/windvane/rules/yamlnode"
)

// write is a field that a rule may set, including everything below it.
type write struct {
	path fields.Path
	at   yamlnode.Cursor
}

// writesOf returns the fields that a template may set when its value is written at the path under. An empty map
// overwrites nothing, so it is returned in compared instead.
func (r *Rule) writesOf(f *formula, under ...string) (writes, compared []write) {
	budget := maxTracedFields
	var visit func(t *template.Template, prefix fields.Path)
	visit = func(t *template.Template, prefix fields.Path) {
		for _, below := range t.Writes().Paths() {
			path := slices.Concat(prefix, below)
			w := write{path: slices.Concat(under, path), at: f.yaml.KeyAt(path...)}
			inner := r.written(t, below...)
			switch {
			case len(inner.Writes().Paths()) == 0:
				compared = append(compared, w)
			case inner.Writes().Whole() || budget <= 0:
				writes = append(writes, w)
			default:
				budget--
				visit(inner, path)
			}
		}
	}
	visit(f.template, nil)
	return writes, compared
}

func pathsOf(writes []write) *fields.Set {
	paths := make([]fields.Path, len(writes))
	for i, w := range writes {
		paths[i] = w.path
	}
	return fields.Of(paths...)
}
