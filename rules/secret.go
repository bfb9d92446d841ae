package rules

import (
	"slices"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

// secretGuard follows Secret data through the expressions of a rule.
type secretGuard struct{ *graph }

// check marks the expressions that handle Secret data, so that their values are redacted in output. It reports those
// that would put such data where other users can read it.
func (c secretGuard) check() {
	if !c.seesSecrets() {
		return
	}
	for _, f := range c.formulas {
		// A formula has no template if it is a text where a map or a list belongs, which is already reported.
		if f.template == nil {
			continue
		}
		for _, s := range f.sites {
			c.checkSite(f, s)
		}
	}
}

func (c secretGuard) checkSite(f *formula, s *site) {
	e := s.Expression
	discloses := c.secretAmong(f.location, e.Discloses(fields.All()), holdsValues) != ""
	if discloses && !passesOn(e) {
		e.MarkSecret()
	} else if c.secretAmong(f.location, e.Reads(fields.All()), holdsAnything) != "" {
		e.HideValues()
	}
	if f.public != "" && !c.Full() {
		c.refuseLeak(f, s)
	}
	if discloses && s.Action != nil {
		s.Action.SecretPaths = append(s.Action.SecretPaths, s.Path[len(s.Action.Path):])
	}
}

// passesOn reports whether an expression only returns whole objects or vars, unchanged. Their Secret data is redacted
// where they are read. Redacting the whole result would also hide the names of objects that are not Secrets.
func passesOn(e *expression.Expression) bool {
	paths, complete := e.Results()
	return complete && !slices.ContainsFunc(paths, func(path expression.Reference) bool {
		return slices.ContainsFunc(path.Steps, func(step expression.Step) bool { return !step.Item })
	})
}

// seesSecrets reports whether the watched object, a look-up or a child may be a Secret.
func (c secretGuard) seesSecrets() bool {
	roots := []expression.Root{objectRoot()}
	for section, names := range c.members {
		for _, name := range names {
			roots = append(roots, expression.Root{Variable: section, Member: name})
		}
	}
	return slices.ContainsFunc(roots, func(root expression.Root) bool { return c.rule.mayBe(root, "Secret") })
}

// refuseLeak reports an expression whose result may contain Secret data.
func (c secretGuard) refuseLeak(f *formula, s *site) {
	disclosed := s.Expression.Discloses(fields.All())
	for _, root := range sortedRoots(disclosed) {
		taken := map[expression.Root]*fields.Set{root: disclosed[root]}
		if secret := c.secretAmong(f.location, taken, holdsValues); secret != "" {
			c.Errorf(s.mention(root), "this would put Secret data, from %s, in %s, where others can read it", secret, f.public).
				Suggest("use hash(…) of it, or only the fields that are not secret")
			return
		}
	}
}

// secretAmong follows the fields that a formula takes from its variables back to their objects. It returns the name of
// the first that may be a Secret and whose data satisfies counts, or "".
func (c secretGuard) secretAmong(
	in location,
	taken map[expression.Root]*fields.Set,
	counts func(data *fields.Set) bool,
) string {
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

// holdsValues reports whether a set includes values of a Secret's data, and not just its keys.
func holdsValues(data *fields.Set) bool { return data.Overlaps(nil) }

func holdsAnything(data *fields.Set) bool { return data != nil }
