package rules

import (
	"slices"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

// guardSecrets marks the expressions that handle the data of a Secret, and
// refuses those that would put it where others can read it.
func (c *compiler) guardSecrets() {
	if !c.seesSecrets() {
		return
	}
	for _, f := range c.formulas {
		if f.template == nil {
			continue
		}
		for _, e := range f.template.Expressions() {
			if !passesOn(e) && c.secretAmong(f.setting, e.Discloses(fields.All()), holdsValues) != "" {
				e.MarkSecret()
			} else if c.secretAmong(f.setting, e.Reads(fields.All()), holdsAnything) != "" {
				e.HideValues()
			}
		}
		for _, s := range f.sites {
			if f.public != "" && !c.full() {
				c.refuseLeak(f, s)
			}
			if s.Action != nil && c.secretAmong(f.setting, s.Expression.Discloses(fields.All()), holdsValues) != "" {
				s.Action.SecretPaths = append(s.Action.SecretPaths, s.Path[len(s.Action.Path):])
			}
		}
	}
}

// passesOn reports whether an expression gives only whole objects or vars, as
// they are. The engine conceals what is secret in those where it reads them, and
// to conceal all their text would hide the names of objects that are no Secrets.
func passesOn(e *expression.Expression) bool {
	paths, complete := e.Results()
	return complete && !slices.ContainsFunc(paths, func(path expression.Reference) bool {
		return slices.ContainsFunc(path.Steps, func(step expression.Step) bool { return !step.Item })
	})
}

func (c *compiler) seesSecrets() bool {
	roots := []expression.Root{objectRoot()}
	for section, names := range c.members {
		for _, name := range names {
			roots = append(roots, expression.Root{Variable: section, Member: name})
		}
	}
	return slices.ContainsFunc(roots, func(root expression.Root) bool { return c.rule.mayBe(root, "Secret") })
}

func (c *compiler) refuseLeak(f *formula, s *site) {
	disclosed := s.Expression.Discloses(fields.All())
	for _, root := range sortedRoots(disclosed) {
		if secret := c.secretAmong(f.setting, map[expression.Root]*fields.Set{root: disclosed[root]}, holdsValues); secret != "" {
			c.errorf(s.mention(root), "this would put Secret data, from %s, in %s, where others can read it", secret, f.public).
				suggest("use hash(…) of it, or only the fields that are not secret")
			return
		}
	}
}

// secretAmong names a Secret whose data is in what a formula takes of its variables, if there is one.
func (c *compiler) secretAmong(in setting, taken map[expression.Root]*fields.Set, counts func(data *fields.Set) bool) string {
	t := c.newTrace(provenance)
	t.addRoots(in, taken)
	t.settle()
	for _, root := range sortedRoots(t.needs) {
		need := t.needs[root]
		if (counts(need.Child("data")) || counts(need.Child("stringData"))) && c.rule.mayBe(root, "Secret") {
			return root.String()
		}
	}
	return ""
}

// holdsValues is false for the mere shape of a Secret's data, which tells no more than its keys.
func holdsValues(data *fields.Set) bool { return data.Overlaps(nil) }

func holdsAnything(data *fields.Set) bool { return data != nil }
