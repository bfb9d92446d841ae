// Package ruletest loads RuleTest documents and runs their steps against rules, either in memory or with the real
// engine on a cluster. Package match compares objects with the expected patterns, and package writeguard keeps a live
// test from changing objects that it did not create.
package ruletest

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/rollout/progress"
	"windvane.dev/windvane/engine/ruletest/match"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/template"
)

// Test is a RuleTest with the rules that it tests.
type Test struct {
	Name     string
	Position rules.Position

	// rules holds the rules at the start.
	rules []*rules.Rule
	// crds holds the CRDs in the files. assumed holds in-memory stand-ins for the custom kinds that have none.
	crds, assumed []map[string]any
	// now is the start time of the clock. It is zero unless the test sets it.
	now time.Time
	// clusters holds, for each remote cluster, the namespaces that may use it.
	clusters map[string][]string
	steps    []*step
}

// allRevisions returns the rules at the start, and the other revisions that the steps bring.
func (t *Test) allRevisions() []*rules.Rule {
	all := slices.Clone(t.rules)
	for _, s := range t.steps {
		for _, c := range s.changes {
			for _, rule := range c.rules {
				isSame := func(known *rules.Rule) bool { return known.Name == rule.Name && known.Revision == rule.Revision }
				if !slices.ContainsFunc(all, isSame) {
					all = append(all, rule)
				}
			}
		}
	}
	return all
}

// step makes changes, and then checks expectations.
type step struct {
	name  string
	at    rules.Position
	stubs []stub
	// changes are in the order in which they are written.
	changes []change
	// reads holds the objects that the step's expressions refer to, by the name that they use.
	reads map[string]object.Ref
	// newKinds holds the kinds and versions that the step itself defines. Their objects cannot be read before it.
	newKinds sets.Set[schema.GroupVersionKind]

	expect  []expectation
	states  []stateExpectation
	asserts []assertion
	lists   []listExpectation
	errors  []located[match.Glob]
}

// located is a value with its position in the file.
type located[T any] struct {
	value T
	at    rules.Position
}

// change is exactly one of: give an object, delete one, advance the clock, restart the engine, change the rules,
// or give the rollout of a rule a command.
type change struct {
	at      rules.Position
	ref     object.Ref
	give    map[string]any
	delete  bool
	advance time.Duration
	restart bool
	rules   []*rules.Rule
	rule    string
	verb    progress.Verb
}

// stub is the canned response to the requests that match "METHOD URL".
type stub struct {
	request  match.Glob
	response world.Response
}

// expectation is a pattern that an object must fit.
type expectation struct {
	at      rules.Position
	ref     object.Ref
	pattern any
}

// stateExpectation is a state, such as ledger.Halted, that a rule must be in.
type stateExpectation struct {
	at          rules.Position
	rule, state string
}

type assertion struct {
	at         rules.Position
	expression *expression.Expression
}

// listExpectation holds patterns for the requests, events or logs of a step.
type listExpectation struct {
	at       rules.Position
	of       string
	patterns []any
}

// computed replaces a string that contains an expression, in a given object or a pattern.
type computed struct{ *template.Template }

// render returns a copy of a given object or a pattern, with its expressions evaluated.
func render(value any, env expression.Env) (_ any, err error) {
	switch value := value.(type) {
	case computed:
		return value.Render(env)
	case map[string]any:
		rendered := make(map[string]any, len(value))
		for key, entry := range value {
			if rendered[key], err = render(entry, env); err != nil {
				return nil, err
			}
		}
		return rendered, nil
	case []any:
		rendered := make([]any, len(value))
		for i, item := range value {
			if rendered[i], err = render(item, env); err != nil {
				return nil, err
			}
		}
		return rendered, nil
	}
	return value, nil
}
