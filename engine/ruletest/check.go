package ruletest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/engine/process/console"
	"windvane.dev/windvane/engine/ruletest/match"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
)

func (r run) check(ctx context.Context, s *step, before map[object.Ref]map[string]any) []Failure {
	env, err := r.env(ctx, s)
	if err != nil {
		return []Failure{failureAt(s.at, "%v", err)}
	}
	failures := r.journal.missing(s)
	note := func(at rules.Position, subject string, v match.Result, err error) {
		if err != nil {
			failures = append(failures, failureAt(at, "%v", err))
		} else if !v.Fits {
			failure := failureAt(at, "%s not as expected", subject)
			failure.Diff = v.Diff()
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
	isSecret := func(ref object.Ref) bool { return redact.IsSecret(ref.Kind) }
	readsSecret := slices.ContainsFunc(slices.Collect(maps.Values(s.reads)), isSecret)
	for _, a := range s.asserts {
		note(a.at, "", match.Result{Fits: true}, a.check(env, readsSecret))
	}
	return failures
}

func (r run) expect(
	ctx context.Context,
	e expectation,
	before map[string]any,
	env expression.Env,
) (match.Result, error) {
	pattern, err := render(e.pattern, env)
	if err != nil {
		return match.Result{}, err
	}
	found, err := r.environment.get(ctx, e.ref)
	switch {
	case err != nil:
		return match.Result{}, err
	case found == nil && pattern == match.Absent:
		return match.Fit(match.Absent), nil
	case found == nil:
		return match.Mismatch(match.Present, match.Absent), nil
	case pattern == match.Absent:
		return match.Mismatch(match.Absent, match.Present), nil
	case before == nil && pattern == match.Unchanged:
		return match.Mismatch(match.Unchanged, "(new)"), nil
	case redact.IsSecret(e.ref.Kind):
		return compareSecret(pattern, found, before), nil
	}
	return match.Compare(pattern, found, before), nil
}

// check returns an error if the assertion is false. The error shows the values that decided the result, except for
// those that may come from a Secret.
func (a assertion) check(env expression.Env, secret bool) error {
	holds, err := a.expression.Bool(env)
	if err != nil || holds {
		return err
	}
	text := fmt.Sprintf("%s is false", a.expression)
	for _, fact := range a.expression.Explain(env) {
		switch fact.Value.(type) {
		case nil, bool, int64:
		default:
			if secret {
				continue
			}
		}
		text += fmt.Sprintf("\n%s is %s", fact.Source, console.Inline(fact.Value))
	}
	return errors.New(text)
}
