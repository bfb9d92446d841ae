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

// writesOf lists what a template may set, when its value goes under a path.
func (c *compiler) writesOf(f *formula, under ...string) []write {
	if f.template == nil {
		return nil
	}
	var writes []write
	for _, path := range f.template.Writes().Paths() {
		for _, below := range c.rule.written(f.template, path...).Writes().Paths() {
			writes = append(writes, write{slices.Concat(under, path, below), f.yaml.keyAt(path...)})
		}
	}
	return writes
}

func pathsOf(writes []write) *fields.Set {
	paths := make([]fields.Path, len(writes))
	for i, w := range writes {
		paths[i] = w.path
	}
	return fields.Of(paths...)
}
