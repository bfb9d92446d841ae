package cache

import (
	"encoding/json"
	"strconv"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/fields"
)

// The generators draw from very few values, so that the objects and queries of a property test often match.
var (
	pods     = object.Resource{Kind: schema.GroupVersionKind{Version: "v1", Kind: "Pod"}, Plural: "pods", Namespaced: true}
	nodePath = fields.Path{"spec", "node"}

	someWord   = rapid.SampledFrom([]string{"a", "b"})
	someLabels = rapid.MapOfN(someWord, someWord, 0, 2)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// state describes a generated Pod.
type state struct {
	key
	uid, version int
	labels       map[string]string
	owners       []string
	node         string
}

func someState(t *rapid.T) state {
	return state{
		key:    key{namespace: someWord.Draw(t, "namespace"), name: someWord.Draw(t, "name")},
		uid:    rapid.IntRange(1, 3).Draw(t, "uid"),
		labels: someLabels.Draw(t, "labels"),
		owners: rapid.SliceOfN(someWord, 0, 2).Draw(t, "owners"),
		node:   someWord.Draw(t, "node"),
	}
}

func (s state) json() []byte {
	var owners []any
	for _, uid := range s.owners {
		owners = append(owners, map[string]any{"uid": uid})
	}
	return must(json.Marshal(map[string]any{
		"apiVersion": "v1", "kind": "Pod", "spec": map[string]any{"node": s.node},
		"metadata": map[string]any{
			"namespace": s.namespace, "name": s.name,
			"uid": strconv.Itoa(s.uid), "resourceVersion": strconv.Itoa(s.version),
			"labels": s.labels, "ownerReferences": owners,
		},
	}))
}

func (s state) object() *object.Object {
	return must(object.Decode("", pods.Kind, s.json(), object.Whole()))
}

func someSelector(t *rapid.T) labels.Selector {
	selectors := []string{"", "a=a", "a=b", "a in (a,b)", "a", "!a", "a!=a", "a=a,b=b", "b,a notin (b)"}
	return must(labels.Parse(rapid.SampledFrom(selectors).Draw(t, "selector")))
}

func someQuery(t *rapid.T) object.Query {
	q := object.Query{Kind: pods.Kind}
	words := func() []string { return append([]string{}, rapid.SliceOfN(someWord, 0, 2).Draw(t, "words")...) }
	filters := []func(){
		func() { q.Namespaces = words() },
		func() { q.Names = words() },
		func() { q.Selector = someSelector(t) },
		func() { q.NamespaceSelector = someSelector(t) },
		func() { q.Fields = []object.Field{{Path: nodePath, Value: someWord.Draw(t, "node")}} },
		func() { q.UID = types.UID(strconv.Itoa(rapid.IntRange(1, 3).Draw(t, "uid"))) },
		func() {
			q.OwnedBy = []types.UID{}
			for _, word := range words() {
				q.OwnedBy = append(q.OwnedBy, types.UID(word))
			}
		},
	}
	for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(filters)-1), 0, 3).Draw(t, "filters") {
		filters[i]()
	}
	return q
}

// someNamespace returns the labels of a namespace, or nil for a namespace that does not exist.
func someNamespace(t *rapid.T) labels.Labels {
	if rapid.IntRange(0, 4).Draw(t, "missing") == 4 {
		return nil
	}
	return labels.Set(someLabels.Draw(t, "namespace labels"))
}

func someNamespaces(t *rapid.T) object.NamespaceLabels {
	all := map[string]labels.Labels{"a": someNamespace(t), "b": someNamespace(t)}
	return func(name string) labels.Labels { return all[name] }
}
