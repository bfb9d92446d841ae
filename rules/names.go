package rules

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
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

// isComputed reports whether a text holds an expression, or its escape.
func isComputed(text string) bool { return strings.Contains(text, "${") }

// literal reports whether a value is there and holds no expression, and refuses one that does.
func (c *compiler) literal(n *node, what string) bool {
	if n == nil {
		return false
	}
	if i := strings.Index(n.raw, "${"); i >= 0 {
		c.errorf(n.within(i), "%s cannot hold an expression", what).suggest("write the value itself")
		return false
	}
	ok := true
	for _, item := range n.items {
		ok = c.literal(item, what) && ok
	}
	for _, e := range n.entries {
		ok = c.literal(e.key, what) && ok
		ok = c.literal(e.value, what) && ok
	}
	return ok
}

// valid checks a literal string with one of Kubernetes' validators.
func (c *compiler) valid(n *node, what string, problems func(string) []string) bool {
	if !c.literal(n, what) {
		return false
	}
	found := problems(n.str())
	if len(found) > 0 {
		problem, _, _ := strings.Cut(found[0], " (e.g.")
		c.errorf(n.at, "%q is not valid as %s: %s", n.raw, what, problem)
	}
	return len(found) == 0
}

// kind reads a literal apiVersion and kind. It is empty if either is refused.
func (c *compiler) kind(apiVersion, kind *node) schema.GroupVersionKind {
	versionOK := c.valid(apiVersion, "apiVersion", apiVersionProblems)
	if !c.valid(kind, "kind", kindProblems) || !versionOK {
		return schema.GroupVersionKind{}
	}
	return schema.FromAPIVersionAndKind(apiVersion.str(), kind.str())
}

func apiVersionProblems(text string) []string {
	group, version, _ := strings.Cut(text, "/")
	if text != "v1" && (validation.IsDNS1123Subdomain(group) != nil || validation.IsDNS1035Label(version) != nil) {
		return []string{"it is v1, or a group and a version, as in apps/v1"}
	}
	return nil
}

func kindProblems(text string) []string {
	if validation.IsDNS1035Label(strings.ToLower(text)) != nil {
		return []string{"it is one word, as in ConfigMap"}
	}
	return nil
}

// IsReserved reports whether a label or annotation is the engine's own, which no action may write.
func IsReserved(key string) bool {
	name, ours := strings.CutPrefix(key, Group+"/")
	return ours && name != "paused" && name != "requested-at"
}

func (c *compiler) refuseReserved(key string, at place) {
	if IsReserved(key) {
		c.errorf(at, "%s is reserved: of the keys under %s/, an action may write only paused and requested-at", key, Group).
			suggest("use a prefix of your own")
	}
}
