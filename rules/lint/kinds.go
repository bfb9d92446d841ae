package lint

import (
	"cmp"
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

// oldestMinor is the minor version of the oldest Kubernetes release that Windvane is tested against.
const oldestMinor = 34

// Cluster returns the schema of a kind that a cluster serves, or nil if the cluster publishes no schema for it. It
// returns an error if the cluster does not serve the kind.
type Cluster func(schema.GroupVersionKind) (*openapi.Schema, error)

// Report is the result of CheckAll.
type Report struct {
	Errors []*rules.Error
	// Unchecked lists the kinds that have no known schema. Only their metadata was checked.
	Unchecked []string
}

// CheckAll checks that every kind that the rules use exists, and then checks each rule against the schemas. A kind that
// the files do not define is looked up in the cluster, or among the built-in kinds if cluster is nil.
func CheckAll(files *catalog.Catalog, cluster Cluster) Report {
	report := Report{Errors: slices.Clone(files.Errors)}
	for _, rule := range files.Rules {
		schemas := map[schema.GroupVersionKind]*openapi.Schema{}
		for _, use := range kindReferences(rule) {
			described, problem := use.lookUpSchema(files, cluster)
			if problem != nil {
				report.Errors = append(report.Errors, errorAt(rule, use.path, false, 0, problem))
			} else if described == nil {
				report.Unchecked = append(report.Unchecked, nameOf(use.kind))
			}
			if !use.remote {
				schemas[use.kind] = described
			}
		}
		schemaOf := func(kind schema.GroupVersionKind) *openapi.Schema { return schemas[kind] }
		report.Errors = append(report.Errors, Check(rule, schemaOf)...)
	}
	report.Errors = sortAndDedupe(report.Errors)
	report.Unchecked = slices.Compact(slices.Sorted(slices.Values(report.Unchecked)))
	return report
}

// kindReference is one mention of a kind in a rule.
type kindReference struct {
	kind schema.GroupVersionKind
	// path is the location of the mention in the rule.
	path []string
	// remote is set if the kind is used in a remote cluster.
	remote bool
}

func kindReferences(rule *rules.Rule) (references []kindReference) {
	for i, source := range rule.Watch {
		references = append(references, kindReference{kind: source.Kind, path: []string{"watch", strconv.Itoa(i), "kind"}})
	}
	for _, name := range slices.Sorted(maps.Keys(rule.Related)) {
		references = append(references, kindReference{
			kind:   rule.Related[name].Kind,
			path:   []string{"related", name, "kind"},
			remote: rule.Related[name].Cluster != nil,
		})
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
			references = append(references, kindReference{
				kind:   kind,
				path:   slices.Concat(action.Path, at),
				remote: action.Cluster != nil,
			})
		}
	}
	return references
}

// lookUpSchema returns the schema of the kind, or an error if the kind is known not to exist. It returns neither for a
// custom kind that nothing describes.
func (u kindReference) lookUpSchema(files *catalog.Catalog, cluster Cluster) (*openapi.Schema, *expression.Error) {
	if _, defined := files.Defined[u.kind]; !defined && !u.remote && cluster != nil {
		described, err := cluster(u.kind)
		if err != nil {
			problem := &expression.Error{Message: err.Error()}
			// The cluster's error may propose the same name already.
			if near := cmp.Or(nearestBuiltin(u.kind), nearestDefined(files, u.kind)); !strings.Contains(problem.Message, near) {
				problem.Suggestion = near
			}
			return nil, problem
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
	if near := nearestDefined(files, u.kind); near != "" {
		return nil, &expression.Error{Message: "the files define no kind " + nameOf(u.kind), Suggestion: near}
	}
	return nil, nil
}

// nearestDefined returns a hint if the files define a kind whose name differs only in case. A name that differs in more
// may well be another kind of that group.
func nearestDefined(files *catalog.Catalog, kind schema.GroupVersionKind) string {
	for defined := range files.Defined {
		if defined.GroupVersion() == kind.GroupVersion() && strings.EqualFold(defined.Kind, kind.Kind) {
			return suggest.DidYouMean(defined.Kind)
		}
	}
	return ""
}

// nearestBuiltin returns a hint if an unknown kind looks like a misspelt built-in kind or one with the wrong
// apiVersion. It returns "" for a kind in a custom API group.
func nearestBuiltin(kind schema.GroupVersionKind) string {
	all := openapi.BuiltinKinds()
	builtinGroup := slices.ContainsFunc(all, func(k schema.GroupVersionKind) bool { return k.Group == kind.Group })
	if slices.Contains(all, kind) || (!builtinGroup && strings.Contains(kind.Group, ".")) {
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
	return suggest.Hint(kind.Kind, neighbours)
}

// newestVersion returns a hint that names the newest other apiVersion with a built-in kind of that name, or "".
func newestVersion(kind schema.GroupVersionKind) string {
	others := slices.DeleteFunc(openapi.BuiltinKinds(), func(k schema.GroupVersionKind) bool {
		return k.Kind != kind.Kind || k == kind
	})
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
