// Package ruletest reads documents of the kind RuleTest, and runs their steps
// against rules: in memory, or with the real engine on a cluster.
package ruletest

import (
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/template"
)

// Test is a RuleTest, with the rules that it is about.
type Test struct {
	Name     string
	Position rules.Position

	rules []*rules.Rule
	// crds are those among the files, and assumed stand in, in memory, for those that are not.
	crds, assumed []map[string]any
	// now is zero unless the test states it.
	now time.Time
	// clusters gives, for each remote cluster, the namespaces that may use it.
	clusters map[string][]string
	steps    []*step
}

// step changes the world, and then says what must hold.
type step struct {
	name  string
	at    rules.Position
	stubs []stub
	// moves are in the order in which they are written.
	moves []move
	// reads holds the objects that the step's expressions name, by that name.
	reads map[string]object.Ref

	expect  []expectation
	asserts []assertion
	lists   []listExpectation
	errors  []located[glob]
}

// located is a value and the place where it is written.
type located[T any] struct {
	value T
	at    rules.Position
}

// move is one of: give an object, delete one, advance the clock, stop the engine.
type move struct {
	at      rules.Position
	ref     object.Ref
	give    map[string]any
	delete  bool
	advance time.Duration
	restart bool
}

// stub answers the requests that fit "METHOD URL".
type stub struct {
	request  glob
	response world.Response
}

// expectation is a pattern that an object must fit.
type expectation struct {
	at      rules.Position
	ref     object.Ref
	pattern any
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

// computed stands, in a body or pattern, for a string that holds an expression.
type computed struct{ *template.Template }

// render gives a copy of a body or pattern, with the values of its expressions.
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
