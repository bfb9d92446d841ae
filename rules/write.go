package rules

import (
	"slices"

	"windvane.dev/windvane/rules/fields"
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
	for _, path := range f.template.Writes().Paths() {
		paths := r.written(f.template, path...).Writes().Paths()
		at := f.yaml.KeyAt(path...)
		if len(paths) == 0 {
			compared = append(compared, write{path: slices.Concat(under, path), at: at})
		}
		for _, below := range paths {
			writes = append(writes, write{path: slices.Concat(under, path, below), at: at})
		}
	}
	return writes, compared
}

func pathsOf(writes []write) *fields.Set {
	paths := make([]fields.Path, len(writes))
	for i, w := range writes {
		paths[i] = w.path
	}
	return fields.Of(paths...)
}
