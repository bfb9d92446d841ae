package lint

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

// read is follow for a field whose value the rule takes. It also refuses a field that the schema has,
// but that the engine keeps from rules.
func (v candidates) read(keys ...string) (_ candidates, problem *expression.Error) {
	for _, key := range keys {
		if !slices.ContainsFunc(v, func(p candidate) bool { return p.withheldHint(key) == "" }) && len(v) > 0 {
			return nil, &expression.Error{
				Message:    v[0].pathTo(key) + " is hidden from rules, so it is always nil",
				Suggestion: v[0].withheldHint(key),
			}
		}
		if v, problem = v.follow(key); problem != nil {
			return nil, problem
		}
	}
	return v, nil
}

// withheldHint says what to use in place of a field that no object has in a rule. It returns "" for any other field.
func (p candidate) withheldHint(key string) string {
	switch p.path {
	case "metadata":
		return map[string]string{
			"resourceVersion": "to notice a change, use hash() of the fields that matter, or metadata.generation",
			"managedFields":   "read the fields themselves",
		}[key]
	case "metadata.labels", "metadata.annotations":
		switch key {
		case corev1.LastAppliedConfigAnnotation:
			return "read the fields themselves"
		case rules.Group + "/instance", rules.Group + "/mark":
			return "read a child as actions.NAME, or give it a label of your own"
		}
	}
	return ""
}

// checkIndirectReads reports a withheld field that an expression reads other than by its path, as with pick or merge.
func checkIndirectReads(e *expression.Expression, resolve resolver) (problems []*expression.Error) {
	reads := e.Reads(fields.All())
	byName := func(a, b expression.Root) int { return strings.Compare(a.String(), b.String()) }
	for _, root := range slices.SortedFunc(maps.Keys(reads), byName) {
		v, _ := resolve(expression.Reference{Root: root})
		if v.isList() {
			v = v.item()
		}
		metadata, _ := v.follow("metadata")
		for _, key := range reads[root].Child("metadata").Keys() {
			if len(metadata) > 0 && metadata[0].withheldHint(key) != "" {
				_, problem := metadata[:1].read(key)
				problems = append(problems, problem)
			}
		}
	}
	return problems
}
