package ruletest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/process/console"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
)

func (r run) check(ctx context.Context, s *step, before map[object.Ref]map[string]any) []Failure {
	env, err := r.env(ctx, s)
	if err != nil {
		return []Failure{failureAt(s.at, "%v", err)}
	}
	failures := r.journal.missing(s)
	note := func(at rules.Position, subject string, v verdict, err error) {
		if err != nil {
			failures = append(failures, failureAt(at, "%v", err))
		} else if !v.fits {
			failure := failureAt(at, "%s not as expected", subject)
			failure.Diff = v.diff()
			failures = append(failures, failure)
		}
	}
	for _, e := range s.expect {
		v, err := r.expect(ctx, e, before[e.ref], env)
		note(e.at, e.ref.String()+" is", v, err)
	}
	for _, list := range s.lists {
		patterns, err := render(list.patterns, env)
		items, _ := patterns.([]any)
		note(list.at, "the "+list.of+" are", r.journal.compare(list.of, items), err)
	}
	for _, a := range s.asserts {
		note(a.at, "", verdict{fits: true}, a.check(env, slices.ContainsFunc(slices.Collect(maps.Values(s.reads)), isSecret)))
	}
	return failures
}

func (r run) expect(ctx context.Context, e expectation, before map[string]any, env expression.Env) (verdict, error) {
	pattern, err := render(e.pattern, env)
	if err != nil {
		return verdict{}, err
	}
	found, err := r.stage.get(ctx, e.ref)
	switch {
	case err != nil:
		return verdict{}, err
	case found == nil && pattern == absent:
		return fitting(absent), nil
	case found == nil:
		return misfit(present, absent), nil
	case pattern == absent:
		return misfit(absent, present), nil
	case before == nil && pattern == unchanged:
		return misfit(unchanged, "(new)"), nil
	case isSecret(e.ref):
		return compare(pattern, withStringData(found), withStringData(before)).masked(), nil
	}
	return compare(pattern, found, before), nil
}

// check says why an assertion is false: with the values that decided it, unless they may be a Secret's.
func (a assertion) check(env expression.Env, secret bool) error {
	holds, err := a.expression.Bool(env)
	if err != nil || holds {
		return err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s is false", a.expression)
	for _, fact := range a.expression.Explain(env) {
		switch fact.Value.(type) {
		case nil, bool, int64:
		default:
			if secret {
				continue
			}
		}
		fmt.Fprintf(&text, "\n%s is %s", fact.Source, console.Inline(fact.Value))
	}
	return errors.New(text.String())
}
