package rules

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/fields"
)

// computeShapes hashes what decides the objects of each action, with the vars and look-ups that it reads.
func (c *compiler) computeShapes(spec *ruleSpec, match *formula) {
	for _, root := range c.order {
		d := c.definitions[root]
		d.digest = c.digest(d.yaml.value, d.sites())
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
		action.Follows = c.readsActions(s.shaping, map[*definition]bool{})
	}
}

// readsActions reports whether some expressions read actions, directly or through vars and look-ups.
func (c *compiler) readsActions(sites []*site, seen map[*definition]bool) bool {
	for _, s := range sites {
		for _, root := range s.mentions {
			if root.Variable == varActions {
				return true
			}
			if d := c.definitions[root]; d != nil && !seen[d] {
				if seen[d] = true; c.readsActions(d.sites(), seen) {
					return true
				}
			}
		}
	}
	return false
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
