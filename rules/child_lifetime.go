package rules

import (
	"slices"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/yamlnode"
)

// outcomeOfItem is the expression Child.Outcome.
const outcomeOfItem = `ready(item) ? "` + expression.OutcomeReady +
	`" : (failed(item) ? "` + expression.OutcomeFailed + `" : "")`

// compileLifetime checks the options once and shared, which change how long a child lives.
func (a *actionCompiler) compileLifetime(reclaim *yamlnode.Node) {
	child := a.action.Child
	option := "shared"
	switch {
	case child.Once && child.Shared:
		a.Errorf(a.YAML.KeyAt("shared"), "once is for each parent, so its child cannot be shared").
			Suggest("remove one of the two")
	case child.Once:
		option = "once"
		child.Outcome = itemExpression(outcomeOfItem)
	case !child.Shared:
		return
	case reclaim.Str() == "withParent":
		a.Errorf(reclaim.At, "a shared child has no parent of its own to go with").Suggest("write delete or keep")
	}
	a.shape = append(a.shape, option)
	if a.in.path[0] == "finalizer" {
		a.Errorf(a.YAML.KeyAt(option), "%s is not for a finalizer, whose children go when it is done", option).
			Suggest("remove it")
	}
}

// addOutcomeReads adds the fields from which the outcome of a once child is judged to those that are cached of it.
func (g *graph) addOutcomeReads() {
	for _, action := range g.rule.Actions {
		if child := action.Child; child != nil && child.Outcome != nil {
			child.Reads = fields.Union(child.Reads, itemReads(child.Outcome))
		}
	}
}

// checkSharedReads refuses an action that reads a shared child before the pass has rendered it. Nothing that is stored
// says which shared children an object has.
func (g *graph) checkSharedReads() {
	for _, reader := range g.rule.AllActions() {
		earlier := g.rule.Actions[:max(0, slices.Index(g.rule.Actions, reader))]
		for _, name := range reader.ReadsActions {
			if read := g.rule.Named[name]; read.IsShared() && !slices.Contains(earlier, read) {
				g.Errorf(g.actions[reader].YAML.At, "actions.%s is shared, so only the actions after it can read it", name).
					Suggest("move this action after it, or find the child with a look-up under related")
			}
		}
	}
}

// IsOnce reports whether the action has once: true. It is false for a nil receiver.
func (a *Action) IsOnce() bool { return a != nil && a.Child != nil && a.Child.Once }

// IsShared reports whether the action has shared: true. It is false for a nil receiver.
func (a *Action) IsShared() bool { return a != nil && a.Child != nil && a.Child.Shared }

// HasOnce reports whether an action has once: true.
func (r *Rule) HasOnce() bool { return slices.ContainsFunc(r.Actions, (*Action).IsOnce) }

// HasShared reports whether an action has shared: true.
func (r *Rule) HasShared() bool { return slices.ContainsFunc(r.Actions, (*Action).IsShared) }
