package rules

import (
	"strings"
	"testing"
)

func loadWithRollout(rollout string) *Set {
	text := "apiVersion: windvane.dev/v1alpha1\nkind: Rule\nmetadata: {name: r}\nspec:\n" +
		"  watch: {apiVersion: v1, kind: Pod}\n  rollout: " + rollout
	return Load(File{Name: "r.yaml", Data: []byte(text)})
}

func TestRolloutErrors(t *testing.T) {
	for rollout, want := range map[string]string{
		"{maxUnready: 0}":                  "r.yaml:6:25: maxUnready is 0, and must be a whole number from 1",
		"{maxUnready: 120%}":               "a percentage from 1% to 100%",
		"{maxUnready: many}":               "maxUnready is many",
		"{maxUnavailable: 1}":              `"maxUnavailable"`,
		"{onFailure: stop}":                "halt",
		"{timeout: 0}":                     "timeout must be longer than zero",
		"{healthy: actions.gone}":          "gone",
		"{healthy: now() > date('x')}":     "now() schedules no pass",
		"{steps: [{}]}":                    "a step needs a selector, a percent or a pause",
		"{steps: [{percent: 101}]}":        "between 0 and 100",
		"{steps: [{pause: forever}]}":      "a duration such as 30m, or manual",
		"{steps: [{selector: ''}]}":        "empty",
		"{steps: [{selector: 'a=${x}'}]}":  "cannot hold an expression",
		"{steps: [{selector: 'a in (b'}]}": "selector: ",
		"{steps: [" + strings.Repeat("{percent: 1}, ", MaxRolloutSteps+1) + "]}": "at most 50 steps",
	} {
		if errs := loadWithRollout(rollout).Errors(); len(errs) != 1 || !strings.Contains(errs[0].Error(), want) {
			t.Errorf("%s: got %v, want one error with %q", rollout, errs, want)
		}
	}
}

func TestMaxUnready(t *testing.T) {
	for rollout, want := range map[string][3]int{
		"{}":                 {1, 1, 30},
		"{maxUnready: 5}":    {5, 5, 5},
		`{maxUnready: "5"}`:  {5, 5, 5},
		"{maxUnready: 25%}":  {1, 4, 75},
		"{maxUnready: 100%}": {1, 19, 300},
	} {
		spec := loadWithRollout(rollout).Rules[0].Rollout
		if got := [3]int{spec.MaxUnready(0), spec.MaxUnready(19), spec.MaxUnready(300)}; got != want {
			t.Errorf("%s: of 0, 19 and 300 objects it is %v, want %v", rollout, got, want)
		}
	}
}
