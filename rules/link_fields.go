package rules

import (
	"windvane.dev/windvane/rules/define"
	"windvane.dev/windvane/rules/yamlnode"
)

// fieldSets returns the means by which define finds the sets of fields that a rule or a library can name.
func (l *linker) fieldSets(from *link) define.FieldSets {
	return func(text string, at yamlnode.Cursor) (*yamlnode.Node, define.FieldSets) {
		to, name := l.find(from, sectionFields, text, at)
		if to == nil {
			return nil, nil
		}
		return to.record(sectionFields, name), l.fieldSets(to)
	}
}

func (c *compiler) checkFieldSet(of *link, set *yamlnode.Node) {
	define.CheckFields(c.Validator, set, c.formulas.linker.fieldSets(of))
}
