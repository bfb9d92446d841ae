package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/template"
)

// Choose returns the named rule among those that watch an object's kind. The name may be empty if only one does.
func Choose(all []*rules.Rule, name string, ref object.Ref) (*rules.Rule, error) {
	watching := slices.DeleteFunc(slices.Clone(all), func(rule *rules.Rule) bool {
		return rule.SourceOf(ref.Kind.GroupKind()) == nil
	})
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

// Evaluate renders a template with the vars, look-ups and children that a rule has for one object. The template may
// read fields that the rule does not. Secret values are redacted in the error, but not in the value.
func Evaluate(ctx context.Context, in Instance, rule *rules.Rule, ref object.Ref, t *template.Template) (any, error) {
	pool := in.connect(ctx)
	defer pool.Close()
	single := in.newSingleRun(ctx, pool, rule, ref, true)
	defer single.cache.Close()
	return single.runner.Evaluate(ctx, single.recorder, ref, in.Now, t)
}
