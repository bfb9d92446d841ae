package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/template"
)

// Choose gives the rule of a name that watches an object's kind, or with no name the only one that does.
func Choose(all []*rules.Rule, name string, ref object.Ref) (*rules.Rule, error) {
	watching := slices.DeleteFunc(slices.Clone(all), func(rule *rules.Rule) bool { return Watched(rule, ref) == nil })
	var names []string
	for _, rule := range watching {
		if rule.Name == name || name == "" && len(watching) == 1 {
			return rule, nil
		}
		names = append(names, rule.Name)
	}
	if names == nil {
		return nil, fmt.Errorf("no rule watches %s", ref.Kind.Kind)
	}
	return nil, fmt.Errorf("give --rule one of the rules that watch %s: %s", ref.Kind.Kind, strings.Join(names, ", "))
}

// Evaluate renders a template with the vars, look-ups and children that a rule has for one object.
// It writes nothing, and sends no request of a rule. The value is not masked, but an error is.
func Evaluate(ctx context.Context, in Instance, rule *rules.Rule, ref object.Ref, t *template.Template) (any, error) {
	clusters := in.connect(ctx)
	defer clusters.Close()
	entry, _ := in.history(rule)
	p := in.probe(ctx, clusters, readingAll(*rule), entry, in.signer(), ref)
	defer p.Close()
	return p.runner.Evaluate(ctx, p.recorder, ref, in.Now, t)
}

// readingAll gives a rule whose look-ups and children are whole, as the template may read what the rule does not.
func readingAll(rule rules.Rule) *rules.Rule {
	rule.Related = maps.Clone(rule.Related)
	for name, lookup := range rule.Related {
		rule.Related[name] = new(*lookup)
		rule.Related[name].Reads = fields.All()
	}
	rule.Actions, rule.Finalizer, rule.Hooks = rule.AllActions(), nil, nil
	for i, action := range rule.Actions {
		if action.Child != nil {
			whole := *action
			whole.Child = new(*action.Child)
			whole.Child.Reads, rule.Actions[i] = fields.All(), &whole
		}
	}
	return &rule
}
