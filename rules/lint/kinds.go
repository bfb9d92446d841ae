package lint

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/suggest"
)

// oldestMinor is the minor version of the oldest Kubernetes that Windvane is tried on.
const oldestMinor = 34

// Cluster gives the schema of a kind that a cluster serves, or nil if it publishes none. It fails on any other kind.
type Cluster func(schema.GroupVersionKind) (*openapi.Schema, error)

// Report is what CheckAll finds.
type Report struct {
	Errors []*rules.Error
	// Unchecked lists the kinds that have no known schema, of which only metadata is checked.
	Unchecked []string
}

// CheckAll checks that the kinds of some files' rules exist, and each rule against their schemas.
// Kinds that the files do not define are those of the cluster or, if that is nil, the built-in ones.
func CheckAll(files *catalog.Catalog, cluster Cluster) Report {
	report := Report{Errors: slices.Clone(files.Errors)}
	for _, rule := range files.Rules {
		schemas := map[schema.GroupVersionKind]*openapi.Schema{}
		for _, use := range usesOf(rule) {
			described, problem := use.describe(files, cluster)
			if problem != nil {
				err := rule.ErrorAt(use.path, false, 0, problem.Message)
				err.Suggestion = problem.Suggestion
				report.Errors = append(report.Errors, err)
			} else if described == nil {
				report.Unchecked = append(report.Unchecked, nameOf(use.kind))
			}
			if !use.remote {
				schemas[use.kind] = described
			}
		}
		report.Errors = append(report.Errors, Check(rule, func(kind schema.GroupVersionKind) *openapi.Schema { return schemas[kind] })...)
	}
	report.Errors = inOrder(report.Errors)
	slices.Sort(report.Unchecked)
	report.Unchecked = slices.Compact(report.Unchecked)
	return report
}

// use is a place where a rule names a kind.
type use struct {
	kind   schema.GroupVersionKind
	path   []string
	remote bool
}

func usesOf(rule *rules.Rule) (uses []use) {
	for i, source := range rule.Watch {
		uses = append(uses, use{source.Kind, []string{"watch", strconv.Itoa(i), "kind"}, false})
	}
	for _, name := range slices.Sorted(maps.Keys(rule.Related)) {
		uses = append(uses, use{rule.Related[name].Kind, []string{"related", name, "kind"}, rule.Related[name].Cluster != nil})
	}
	for _, action := range rule.AllActions() {
		if action.Child == nil {
			continue
		}
		for i, kind := range action.Child.Kinds {
			at := []string{string(action.Verb), "kind"}
			if action.Child.ComputedKind {
				at = []string{"kinds", strconv.Itoa(i), "kind"}
			}
			uses = append(uses, use{kind, slices.Concat(action.Path, at), action.Cluster != nil})
		}
	}
	return uses
}

func (u use) describe(files *catalog.Catalog, cluster Cluster) (*openapi.Schema, *expression.Error) {
	if _, defined := files.Defined[u.kind]; !defined && !u.remote && cluster != nil {
		described, err := cluster(u.kind)
		if err != nil {
			return nil, &expression.Error{Message: err.Error(), Suggestion: nearestBuiltin(u.kind)}
		}
		return described, nil
	}
	if minor := openapi.RemovedIn(u.kind); minor > 0 && minor <= oldestMinor && !u.remote {
		return nil, &expression.Error{
			Message:    fmt.Sprintf("Kubernetes has not served %s since 1.%d", nameOf(u.kind), minor),
			Suggestion: newestVersion(u.kind),
		}
	}
	if known, ok := files.Kind(u.kind); ok {
		return known.Schema, nil
	}
	if near := nearestBuiltin(u.kind); near != "" {
		return nil, &expression.Error{Message: "Kubernetes has no kind " + nameOf(u.kind), Suggestion: near}
	}
	return nil, nil
}

// nearestBuiltin suggests the built-in kind that an unknown one is a slip for. It leaves custom groups alone.
func nearestBuiltin(kind schema.GroupVersionKind) string {
	all := openapi.BuiltinKinds()
	ours := slices.ContainsFunc(all, func(k schema.GroupVersionKind) bool { return k.Group == kind.Group })
	if slices.Contains(all, kind) || !ours && strings.Contains(kind.Group, ".") {
		return ""
	}
	if newest := newestVersion(kind); newest != "" {
		return newest
	}
	var neighbours []string
	for _, other := range all {
		if other.GroupVersion() == kind.GroupVersion() {
			neighbours = append(neighbours, other.Kind)
		}
	}
	if near := suggest.Nearest(kind.Kind, neighbours); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return ""
}

// newestVersion suggests the newest other apiVersion that has a built-in kind of that name.
func newestVersion(kind schema.GroupVersionKind) string {
	others := slices.DeleteFunc(openapi.BuiltinKinds(), func(k schema.GroupVersionKind) bool { return k.Kind != kind.Kind || k == kind })
	if len(others) == 0 {
		return ""
	}
	newest := slices.MaxFunc(others, func(a, b schema.GroupVersionKind) int {
		return version.CompareKubeAwareVersionStrings(a.Version, b.Version)
	})
	return fmt.Sprintf("did you mean apiVersion: %s?", newest.GroupVersion())
}

func nameOf(kind schema.GroupVersionKind) string {
	return kind.Kind + " of " + kind.GroupVersion().String()
}
