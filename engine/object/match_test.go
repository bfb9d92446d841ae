package object

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/rules/fields"
)

func TestMatchesAndExplainMismatch(t *testing.T) {
	o := mustDecode(t, pod, Whole())
	node := fields.Path{"spec", "nodeName"}
	team := func(name string) labels.Labels { return labels.Set{"team": name} }
	is := func(key, value string) labels.Selector { return labels.Set{key: value}.AsSelector() }
	for _, c := range []struct {
		query    Query
		mismatch string
	}{
		{Query{}, ""},
		{Query{Kind: schema.GroupVersionKind{Version: "v2", Kind: "Pod"}}, ""},
		{Query{
			Kind: podKind, Namespaces: []string{"x", "shop"}, Names: []string{"a"}, UID: "u1", OwnedBy: []types.UID{"o2"},
			Selector: is("app", "shop"), NamespaceSelector: is("team", "shop"), Fields: []Field{{Path: node, Value: "n1"}},
		}, ""},
		{Query{Kind: podKind, Cluster: "edge"}, "Pod shop/a is not a Pod in cluster edge"},
		{Query{Namespaces: []string{}}, `namespace "shop" is not among []`},
		{Query{Names: []string{}}, `name "a" is not among []`},
		{Query{OwnedBy: []types.UID{}}, "it has no owner with a uid among []"},
		{Query{UID: "u2"}, `uid "u1" is not "u2"`},
		{Query{Selector: is("app", "x")}, `selector "app=x" does not match: label app is "shop"`},
		{Query{Selector: labels.Nothing()}, "selector selects nothing"},
		{Query{NamespaceSelector: is("zone", "x")}, `namespaceSelector "zone=x" does not match: label zone is not set`},
		{Query{Fields: []Field{{Path: node, Value: "n2"}}}, `field spec.nodeName is "n1", and must be "n2"`},
		{Query{Fields: []Field{{Path: fields.Path{"spec", "absent"}}}}, `field spec.absent is not set, and must be ""`},
	} {
		if got := c.query.ExplainMismatch(o, team); got != c.mismatch || c.query.Matches(o, team) != (c.mismatch == "") {
			t.Errorf("%s: got %q, want %q", c.query, got, c.mismatch)
		}
	}
}

func TestNamespaceSelectorNeedsANamespace(t *testing.T) {
	query := Query{NamespaceSelector: labels.Everything()}
	missing := func(string) labels.Labels { return nil }
	if query.Matches(mustDecode(t, pod, Projection{}), missing) {
		t.Error("an object in a missing namespace matches")
	}
	if !query.Matches(&Object{Ref: Ref{Kind: schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}}}, missing) {
		t.Error("a Namespace is not matched against its own labels")
	}
}

func TestQueriesShowNoSecretValue(t *testing.T) {
	data := map[string]any{"key": "hunter2"}
	secret, err := FromValue("", map[string]any{"apiVersion": "v1", "kind": "Secret", "data": data})
	if err != nil {
		t.Fatal(err)
	}
	query := Query{Kind: secret.Kind, Fields: []Field{{Path: fields.Path{"data", "key"}, Value: "hunter3"}}}
	text := query.String() + query.ExplainMismatch(secret, nil)
	if strings.Contains(text, "hunter") || !strings.Contains(text, "data.key") {
		t.Error(text)
	}
}
