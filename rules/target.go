package rules

import (
	"slices"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

// identity is what the engine needs of a value to tell which object it is.
func identity() *fields.Set {
	return fields.Of(append(namingPaths(), fields.Path{"metadata", "uid"})...)
}

// target compiles the objects that an action acts on. Demand is what it needs of them beyond which they are.
func (c *compiler) target(s *step, n *node, in setting, demand *fields.Set) {
	s.target = s.shapedBy(c.expression(n, in.demanding(fields.Union(identity(), demand))))
	s.action.Target = s.target.expression
}

// resolveTargets learns which objects each patch and delete may act on.
func (c *compiler) resolveTargets() {
	// After a mistake a var may be missing, and a target would seem to reach nothing.
	complete := len(c.errors) == 0
	for _, action := range c.rule.AllActions() {
		s := c.steps[action]
		if action.Target == nil {
			continue
		}
		action.Reaches = c.objectsIn(s.target)
		switch {
		case !complete:
		case action.Reaches == nil:
			c.errorf(s.target.sites[0].at(), "%s must give objects that the rule has read: object, a look-up or a child", s.target.path[len(action.Path)]).
				suggest("look the object up under related, and write related.NAME")
		case action.Cluster != nil && slices.Equal(action.Reaches, []expression.Root{objectRoot()}):
			c.errorf(s.yaml.keyAt("cluster"), "the target is object, which is in the engine's own cluster").suggest("make the target a look-up in that cluster")
		case action.Delete != nil && action.Delete.Evict && !slices.ContainsFunc(action.Reaches, func(root expression.Root) bool { return c.rule.mayBe(root, "Pod") }):
			c.errorf(s.yaml.keyAt("evict"), "only Pods can be evicted").suggest("remove evict")
		}
	}
}

// objectsIn lists the roots whose objects a formula may give as they are. It
// asks for a field that nothing has, and sees where the question arrives unchanged.
func (c *compiler) objectsIn(f *formula) []expression.Root {
	const probe = "\x00"
	t := c.newTrace(disclosures)
	t.add(f, fields.Of(fields.Path{probe}))
	t.settle()
	var roots []expression.Root
	for _, root := range sortedRoots(t.needs) {
		if kinds, anyKind := c.rule.KindsOf(root); t.needs[root].Child(probe) != nil && (anyKind || kinds != nil) {
			roots = append(roots, root)
		}
	}
	return roots
}
