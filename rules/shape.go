package rules

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/fields"
)

// computeShapes hashes what decides the objects of each action, with the vars and look-ups that it reads.
func (c *compiler) computeShapes(spec *ruleSpec, match *formula) {
	for _, root := range c.order {
		d := c.definitions[root]
		d.digest = c.digest(d.yaml.value, d.sites())
		d.actions = c.actionsReadBy(d.sites())
	}
	c.rule.Selection = c.digest([]any{spec.yaml.get("watch").plain(), spec.yaml.get("match").plain()}, match.sites)
	sites := map[*Action][]*site{}
	for _, f := range c.formulas {
		for _, s := range f.sites {
			sites[s.Action] = append(sites[s.Action], s)
		}
	}
	for action, s := range c.steps {
		action.Shape, action.Digest = c.digest([]any{action.Name, s.shape}, s.shaping), c.digest(s.yaml.plain(), sites[action])
		action.Follows = slices.ContainsFunc(s.shaping, c.readsActions)
		action.ReadsActions = c.inRuleOrder(c.actionsReadBy(sites[action]))
	}
	inStatus := slices.DeleteFunc(sites[nil], func(s *site) bool { return s.Path[0] != "status" && s.Path[0] != "conditions" })
	c.rule.StatusReadsActions = c.inRuleOrder(c.actionsReadBy(inStatus))
}

// actionsReadBy returns the names of the actions that the expressions read, directly or through vars and look-ups.
func (c *compiler) actionsReadBy(sites []*site) map[string]bool {
	names := map[string]bool{}
	for _, s := range sites {
		for _, root := range s.mentions {
			if root.Variable == varActions {
				names[root.Member] = true
			} else if d := c.definitions[root]; d != nil {
				maps.Copy(names, d.actions)
			}
		}
	}
	return names
}

// inRuleOrder sorts a set of action names into the order of Rule.AllActions.
func (c *compiler) inRuleOrder(names map[string]bool) (ordered []string) {
	if len(names) == 0 {
		return nil
	}
	for _, action := range c.rule.AllActions() {
		if names[action.Name] {
			ordered = append(ordered, action.Name)
		}
	}
	return ordered
}

// readsActions reports whether an expression reads actions, directly or through vars.
func (c *compiler) readsActions(s *site) bool {
	return slices.ContainsFunc(c.usesOf(s), func(u use) bool { return u.what == varActions })
}

// naming gives the text of a manifest that says which object it is.
func (n *node) naming() []any {
	text := []any{groupOf(n.get("apiVersion"))}
	for _, path := range namingPaths()[1:] {
		text = append(text, n.namedBy(path))
	}
	return text
}

// namedBy gives the value at a path of a manifest, or the expression that gives a part above it.
func (n *node) namedBy(path fields.Path) any {
	if holder := n.stringAt(path, false); holder.jsonType() != "object" {
		return holder.plain()
	}
	return nil
}

// groupOf drops the version of a literal apiVersion: a child stays the same object in another version.
func groupOf(apiVersion *node) any {
	if !apiVersion.isLiteral() {
		return apiVersion.plain()
	}
	return schema.FromAPIVersionAndKind(apiVersion.raw, "").Group
}

func (c *compiler) digest(text any, sites []*site) string {
	read := map[string]string{}
	for _, s := range sites {
		for _, root := range s.mentions {
			if d := c.definitions[root]; d != nil {
				read[root.String()] = d.digest
			}
		}
	}
	return revision([]any{text, read})
}
