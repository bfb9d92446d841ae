package rules

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/rules/validate"
)

func (c *compiler) finalizer(spec *finalizerSpec) {
	if spec == nil {
		return
	}
	c.rule.Finalizer = &Finalizer{
		Actions: c.actions(spec.Actions, inPass("finalizer", "actions")),
		Timeout: c.ParseDuration(spec.Timeout, "timeout"),
	}
	if c.Valid(spec.Name, "a finalizer's name", finalizerProblems) {
		c.rule.Finalizer.Name = spec.Name.Raw
	}
}

func finalizerProblems(name string) []string {
	domain, _, qualified := strings.Cut(name, "/")
	switch {
	case !qualified:
		return []string{"it needs a domain, as in example.com/clean-up"}
	case validate.IsKubernetesDomain(domain):
		return []string{"that domain is Kubernetes' own, and the rule would take its finalizer off"}
	}
	return validation.IsQualifiedName(name)
}

// checkFinalizersDiffer reports two rules that use the same finalizer on the same kind, because each would remove the
// other's.
func checkFinalizersDiffer(loaded []*candidate) {
	byName := map[string][]*candidate{}
	for _, c := range loaded {
		if c.rule.Finalizer == nil || c.rule.Finalizer.Name == "" {
			continue
		}
		name := c.rule.Finalizer.Name
		for _, other := range byName[name] {
			if other.rule.Name == c.rule.Name || !shareKind(c.rule, other.rule) {
				continue
			}
			for _, pair := range [][2]*candidate{{c, other}, {other, c}} {
				at := pair[0].root.Get("spec", "finalizer", "name").At
				pair[0].Errorf(at, "the rule %s puts the same finalizer on the same kind, and each would take off the other's",
					pair[1].rule.Name).
					Suggest("give each a name of its own")
			}
			break
		}
		byName[name] = append(byName[name], c)
	}
}

func shareKind(a, b *Rule) bool {
	return slices.ContainsFunc(a.Watch, func(x *Source) bool {
		return slices.ContainsFunc(b.Watch, func(y *Source) bool { return x.Kind.GroupKind() == y.Kind.GroupKind() })
	})
}
