package rules

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/fields"
)

// computeShapes hashes what decides the objects of each action, with the vars and look-ups that it reads.
func (c *compiler) computeShapes() {
	for _, root := range c.order {
		d := c.definitions[root]
		d.digest = c.digest(d.yaml.value, d.sites())
	}
	for action, s := range c.steps {
		text := []any{action.Name}
		for _, key := range []string{"when", "forEach", "cluster", "target", "delete"} {
			text = append(text, s.yaml.get(key).plain())
		}
		if action.Child != nil && s.body() != nil {
			for _, path := range namingPaths()[1:] {
				text = append(text, s.body().namedBy(path))
			}
			text = append(text, groupOf(s.body().get("apiVersion")))
		}
		action.Shape = c.digest(text, s.shaping)
	}
}

// namedBy gives the value at a path of a manifest, or the expression that gives a part above it.
func (n *node) namedBy(path fields.Path) any {
	if holder := n.stringAt(path, false); holder.jsonType() != "object" {
		return holder.value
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
