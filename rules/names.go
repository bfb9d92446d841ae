package rules

import (
	"regexp"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/yamlnode"
)

const (
	// maxEntries limits the number of vars in a rule, and likewise its look-ups and its actions.
	maxEntries = 1000
	// maxExpressions limits the number of expressions in a rule.
	maxExpressions = 10_000
	// maxUses limits the number of entries under use, and the length of a chain of libraries that use each other.
	maxUses = 100
)

// These are the variables that expressions can read.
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

// declareNames collects the names of vars, look-ups and actions before anything is compiled, because an expression may
// use a name that is declared later. It reports whether their numbers are within the limit.
func (c *compiler) declareNames(spec *ruleSpec) bool {
	names := map[string][]*yamlnode.Node{}
	for _, section := range []string{varVars, varRelated} {
		for _, e := range spec.YAML.Get(section).Pairs() {
			names[section] = append(names[section], e.Key)
		}
	}
	actions := slices.Clone(spec.Actions)
	if spec.Finalizer != nil {
		actions = append(actions, spec.Finalizer.Actions...)
	}
	for _, list := range spec.Hooks.byEvent() {
		actions = append(actions, list...)
	}
	slices.SortStableFunc(actions, func(a, b *actionSpec) int { return a.YAML.At.Compare(b.YAML.At) })
	for _, action := range actions {
		if action.Name != nil {
			names[varActions] = append(names[varActions], action.Name)
		}
	}
	if len(actions) > maxEntries {
		c.Errorf(actions[maxEntries].YAML.At, "a rule may have at most %d actions", maxEntries)
		return false
	}
	for _, section := range []string{varVars, varRelated, varActions} {
		if len(names[section]) > maxEntries {
			c.Errorf(names[section][maxEntries].At, "%s may have at most %d entries", section, maxEntries)
			return false
		}
		c.formulas.members[section] = c.declare(section, names[section])
	}
	return c.declareGroups(actions, nil, c.formulas.linker.own)
}

// isReservedName reports whether a name has a meaning in some expression, so that no library or argument may have it.
func isReservedName(name string) bool {
	return slices.Contains([]string{
		varObject, varOld, varItem, varIndex, varResult, varError, varResponse, varRelated, varVars, varActions,
		"nil", "true", "false", "let", "if", "else", "not", "and", "or", "in",
		"matches", "contains", "startsWith", "endsWith",
	}, name)
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	wordBreak  = regexp.MustCompile(`[^A-Za-z0-9_]+(.?)`)
)

// declare returns the names of one section, and reports those that are duplicates or not identifiers.
func (c *compiler) declare(section string, names []*yamlnode.Node) []string {
	declared := []string{}
	first := map[string]*yamlnode.Node{}
	for _, name := range names {
		if other := first[name.Raw]; other != nil {
			c.Errorf(name.At, "another action is named %q, on line %d", name.Raw, other.At.Position().Line)
			continue
		}
		first[name.Raw] = name
		declared = append(declared, name.Raw)
		c.checkIdentifier(name, section)
	}
	return declared
}

// checkIdentifier reports a name that expressions could not read after an owner and a dot, or alone if owner is "".
func (c *compiler) checkIdentifier(name *yamlnode.Node, owner string) {
	if identifier.MatchString(name.Raw) {
		return
	}
	err := c.Errorf(name.At, "the name %q is not an identifier: expressions could not read it as %s",
		name.Raw, strings.TrimPrefix(owner+".NAME", "."))
	if camel := camelCase(name.Raw); identifier.MatchString(camel) {
		err.Suggest("write " + camel)
	} else {
		err.Suggest("use letters, digits and _, and begin with a letter")
	}
}

func camelCase(name string) string {
	return wordBreak.ReplaceAllStringFunc(name, func(separator string) string {
		return strings.ToUpper(wordBreak.FindStringSubmatch(separator)[1])
	})
}

// countExpressions counts the unescaped occurrences of ${ in a value.
func countExpressions(n *yamlnode.Node) int {
	count := strings.Count(n.Raw, "${") - strings.Count(n.Raw, "$${")
	for _, item := range n.Items {
		count += countExpressions(item)
	}
	for _, e := range n.Entries {
		count += countExpressions(e.Key) + countExpressions(e.Value)
	}
	return count
}
