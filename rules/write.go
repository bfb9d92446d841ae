package rules

import (
	"slices"

	"windvane.dev/windvane/rules/fields"
)

// write is a field that a rule may set, with all that lies below it.
type write struct {
	path fields.Path
	at   place
}

// writesOf lists what a template may set, when its value goes under a path. The
// empty maps in it overwrite nothing, and are only compared with what is there.
func (c *compiler) writesOf(f *formula, under ...string) (writes, compared []write) {
	for _, path := range f.template.Writes().Paths() {
		paths, at := c.rule.written(f.template, path...).Writes().Paths(), f.yaml.keyAt(path...)
		if len(paths) == 0 {
			compared = append(compared, write{slices.Concat(under, path), at})
		}
		for _, below := range paths {
			writes = append(writes, write{slices.Concat(under, path, below), at})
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
