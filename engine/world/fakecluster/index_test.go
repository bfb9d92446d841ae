package fakecluster

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
)

func TestCandidatesPassTheMostSelectiveFilter(t *testing.T) {
	s, first := withSettings(t)
	must(t, s.Create(object.Ref{Kind: namespaceKind, Name: "far"}, map[string]any{}, "user"))
	create := func(namespace, name string, metadata map[string]any) object.Ref {
		ref := object.Ref{Kind: settings.Kind, Namespace: namespace, Name: name}
		must(t, s.Create(ref, map[string]any{"metadata": metadata}, "user"))
		return ref
	}
	labelled := func(app string) map[string]any {
		return map[string]any{"labels": map[string]any{"app": app, "all": "a"}}
	}
	create("n", "a", labelled("a"))
	create("far", "b", labelled("b"))
	owner := map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "name": first.Name, "uid": first.UID}
	create("n", "owned", map[string]any{"ownerReferences": []any{owner}})
	must(t, s.Patch(create("n", "moved", labelled("a")), "", map[string]any{"metadata": labelled("c")}, "user"))
	must(t, s.Delete(create("n", "gone", labelled("a"))))

	selecting := func(text string) object.Query {
		selector, err := labels.Parse(text)
		must(t, err)
		return object.Query{Selector: selector}
	}
	for _, c := range []struct {
		query object.Query
		want  string
	}{
		{object.Query{}, "a b moved owned settings"},
		{object.Query{Namespaces: []string{"n"}, Names: []string{"a", "gone"}}, "a"},
		{object.Query{Namespaces: []string{"far"}}, "b"},
		{object.Query{OwnedBy: []types.UID{first.UID, first.UID}}, "owned"},
		{selecting("all=a,app=a"), "a"},
		{selecting("app in (b,c)"), "b moved"},
		{selecting("app!=a"), "a b moved owned settings"},
	} {
		c.query.Kind = settings.Kind
		var names []string
		for r := range s.candidates(c.query) {
			names = append(names, r.Name)
		}
		if slices.Sort(names); strings.Join(names, " ") != c.want {
			t.Errorf("%s: got %v, want %s", c.query, names, c.want)
		}
	}
}
