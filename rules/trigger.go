package rules

import (
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/yamlnode"
)

func (c *formulaCompiler) triggers(spec *triggersSpec, in location) Triggers {
	if spec == nil {
		return nil
	}
	in.trigger = true
	in.owner = expression.Root{}
	in.restrictions = []restriction{randomOutsideCreate, sustainedInTrigger}
	triggers := Triggers{}
	for _, trigger := range []struct {
		event Event
		yaml  *yamlnode.Node
	}{
		{event: Added, yaml: spec.Added},
		{event: Modified, yaml: spec.Modified},
		{event: Deleted, yaml: spec.Deleted},
		{event: Generic, yaml: spec.Generic},
	} {
		if f := c.expression(trigger.yaml, in.forEvent(trigger.event)); f.expression != nil {
			triggers[trigger.event] = f.expression
			c.refuseComputedVars(f.sites[0])
		}
	}
	return triggers
}

// refuseComputedVars reports the vars of libraries that a trigger reads, unless their values are known at load time.
func (c *formulaCompiler) refuseComputedVars(s *site) {
	for _, root := range s.mentions {
		if _, literal := c.rule.varTemplate(root.Member).Literal(); root.Variable == varVars && !literal {
			c.Errorf(s.mention(root), "a trigger can read only those vars of a library that hold no expression, and %s has one",
				spell(root)).Suggest("make it a function")
		}
	}
}
