package rules

import (
	"slices"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/yamlnode"
)

// identity returns the fields that identify an object.
func identity() *fields.Set {
	return fields.Of(append(identityPaths(), fields.Path{"metadata", "uid"})...)
}

// compileTarget compiles the expression for the objects that an action acts on. demand holds the fields that the
// action needs besides their identity.
func (a *actionCompiler) compileTarget(n *yamlnode.Node, in location, demand *fields.Set) {
	a.target = a.shapedBy(a.formulas.expression(n, in.demanding(fields.Union(identity(), demand))))
	a.action.Target = a.target.expression
}

// resolveTargets sets Action.Reaches for each patch and delete, and reports targets that cannot work.
func (g *graph) resolveTargets() {
	// After an earlier error a var may be missing, and a valid target would seem to reach no object.
	complete := len(g.Errors) == 0
	for _, action := range g.rule.AllActions() {
		s := g.actions[action]
		if action.Target == nil {
			continue
		}
		action.Reaches = g.objectsIn(s.target)
		mayBePod := func(root expression.Root) bool { return g.rule.mayBe(root, "Pod") }
		switch {
		case !complete:
		case action.Reaches == nil:
			g.Errorf(s.target.sites[0].at(), "%s must return objects that the rule has read: object, a look-up or a child",
				s.target.path[len(action.Path)]).
				Suggest("look the object up under related, and write related.NAME")
		case action.Cluster != nil && slices.Equal(action.Reaches, []expression.Root{objectRoot()}):
			g.Errorf(s.YAML.KeyAt("cluster"), "the target is object, which is in the engine's own cluster").
				Suggest("make the target a look-up in that cluster")
		case action.Delete != nil && action.Delete.Evict && !slices.ContainsFunc(action.Reaches, mayBePod):
			g.Errorf(s.YAML.KeyAt("evict"), "only Pods can be evicted").Suggest("remove evict")
		}
	}
}

// objectsIn returns the roots whose objects a formula may return unchanged. It traces a demand for a field that no
// object has, and collects the roots at which that demand arrives at the top level.
func (g *graph) objectsIn(f *formula) []expression.Root {
	const probe = "\x00"
	t := g.newTrace(disclosures)
	t.add(f, fields.Of(fields.Path{probe}))
	t.settle()
	var roots []expression.Root
	for _, root := range sortedRoots(t.needs) {
		kinds, anyKind := g.rule.KindsOf(root)
		if t.needs[root].Child(probe) != nil && (anyKind || kinds != nil) {
			roots = append(roots, root)
		}
	}
	return roots
}

// resolveOwned records, for each look-up with ownerOf, where the owned object may come from.
func (g *graph) resolveOwned() {
	for _, f := range g.formulas {
		if f.lookup != nil && f.expression != nil && f.expression == f.lookup.OwnerOf {
			f.lookup.owned = g.objectsIn(f)
		}
	}
}
