package rules

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// maxEntries is how many vars a rule may have, and how many look-ups and actions.
	maxEntries = 1000
	// maxExpressions is how many expressions it may have.
	maxExpressions = 10_000
)

// The variables of expressions.
const (
	varObject   = "object"
	varOld      = "old"
	varItem     = "item"
	varIndex    = "index"
	varResult   = "result"
	varError    = "error"
	varResponse = "response"
	varRelated  = "related"
	varVars     = "vars"
	varActions  = "actions"
)

// declareNames collects the names of vars, look-ups and actions, which
// expressions may use in any order. It reports whether they are within the limit.
func (c *compiler) declareNames(spec *ruleSpec) bool {
	names := map[string][]*node{}
	for _, section := range []string{varVars, varRelated} {
		for _, e := range spec.yaml.get(section).pairs() {
			names[section] = append(names[section], e.key)
		}
	}
	actions := slices.Clone(spec.Actions)
	if spec.Finalizer != nil {
		actions = append(actions, spec.Finalizer.Actions...)
	}
	for _, list := range spec.Hooks.byEvent() {
		actions = append(actions, list...)
	}
	slices.SortStableFunc(actions, func(a, b *actionSpec) int { return a.yaml.at.index - b.yaml.at.index })
	for _, action := range actions {
		if action.Name != nil {
			names[varActions] = append(names[varActions], action.Name)
		}
	}
	if len(actions) > maxEntries {
		c.errorf(actions[maxEntries].yaml.at, "a rule may have at most %d actions", maxEntries)
		return false
	}
	for _, section := range []string{varVars, varRelated, varActions} {
		if len(names[section]) > maxEntries {
			c.errorf(names[section][maxEntries].at, "%s may have at most %d entries", section, maxEntries)
			return false
		}
		c.declare(section, names[section])
	}
	return true
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	wordBreak  = regexp.MustCompile(`[^A-Za-z0-9_]+(.?)`)
)

func (c *compiler) declare(section string, names []*node) {
	c.members[section] = []string{}
	first := map[string]*node{}
	for _, name := range names {
		if other := first[name.raw]; other != nil {
			c.errorf(name.at, "another action is named %q, on line %d", name.raw, other.at.position().Line)
			continue
		}
		first[name.raw] = name
		c.members[section] = append(c.members[section], name.raw)
		if identifier.MatchString(name.raw) {
			continue
		}
		err := c.errorf(name.at, "the name %q is not an identifier: expressions could not read it as %s.NAME", name.raw, section)
		camel := wordBreak.ReplaceAllStringFunc(name.raw, func(gap string) string {
			return strings.ToUpper(wordBreak.FindStringSubmatch(gap)[1])
		})
		if identifier.MatchString(camel) {
			err.suggest("write " + camel)
		} else {
			err.suggest("use letters, digits and _, and begin with a letter")
		}
	}
}
