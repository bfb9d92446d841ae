package ruletest

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world/fakecluster"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/openapi"
)

// kinds finds the kinds that a test names by their bare names.
type kinds struct {
	// used are those of the rules, and then those of the CRDs among the files.
	used []schema.GroupVersionKind
	// namespaced gives the scope of custom kinds: by their CRD, or else by how the test first names one.
	namespaced map[schema.GroupKind]bool
	described  map[schema.GroupKind]bool
	schemas    map[schema.GroupVersionKind]*openapi.Schema
	clusters   map[string][]string
}

func newKinds(test *Test) *kinds {
	k := &kinds{namespaced: map[schema.GroupKind]bool{}, described: map[schema.GroupKind]bool{}, clusters: test.clusters}
	k.schemas = map[schema.GroupVersionKind]*openapi.Schema{}
	for _, rule := range test.rules {
		k.used = append(k.used, kindsOf(rule)...)
	}
	for _, crd := range append(definitions(test.rules), test.crds...) {
		// A CRD that cannot be read is refused when it is installed.
		served, _ := openapi.FromCRD(crd)
		for _, kind := range slices.SortedFunc(maps.Keys(served), newestFirst) {
			k.used, k.schemas[kind] = append(k.used, kind), served[kind].Schema
			k.namespaced[kind.GroupKind()], k.described[kind.GroupKind()] = served[kind].Namespaced, true
		}
	}
	return k
}

// schemaOf gives nil for a kind that is neither built in nor defined among the files.
func (k *kinds) schemaOf(kind schema.GroupVersionKind) *openapi.Schema {
	if described, _, builtin := openapi.Builtin(kind); builtin {
		return described
	}
	return k.schemas[kind]
}

func kindsOf(rule *rules.Rule) (all []schema.GroupVersionKind) {
	for _, source := range rule.Watch {
		all = append(all, source.Kind)
	}
	for _, name := range slices.Sorted(maps.Keys(rule.Related)) {
		all = append(all, rule.Related[name].Kind)
	}
	for _, action := range rule.AllActions() {
		if action.Child != nil {
			all = append(all, action.Child.Kinds...)
		}
	}
	return all
}

func definitions(of []*rules.Rule) (crds []map[string]any) {
	for _, rule := range of {
		if rule.Definition != nil {
			crds = append(crds, rule.Definition)
		}
	}
	return crds
}

func newestFirst(a, b schema.GroupVersionKind) int {
	return version.CompareKubeAwareVersionStrings(b.Version, a.Version)
}

var refForm = regexp.MustCompile(`^([A-Za-z][\w.-]*) (?:([^/\s]+)/)?([^/\s]+)(?: in cluster (\S+))?$`)

// refIn reads the name of an object from a value.
func (k *kinds) refIn(n node) object.Ref {
	if _, ok := n.value.(string); !ok {
		n.text()
		return object.Ref{}
	}
	return k.ref(n, n.text())
}

// ref reads "Kind namespace/name", as object.Ref prints it. The kind may be followed by ".group" or ".version.group".
func (k *kinds) ref(at node, text string) object.Ref {
	parts := refForm.FindStringSubmatch(text)
	if parts == nil {
		at.errorf("%q names no object", text).suggest("write KIND NAMESPACE/NAME, or KIND NAME for a cluster-scoped one")
		return object.Ref{}
	}
	ref := object.Ref{Kind: k.find(at, parts[1]), Namespace: parts[2], Name: parts[3], Cluster: parts[4]}
	if _, declared := k.clusters[ref.Cluster]; ref.Cluster != "" && !declared {
		at.errorf("the cluster %q is not in spec.clusters", ref.Cluster).suggest(didYouMean(ref.Cluster, slices.Sorted(maps.Keys(k.clusters)), ""))
	}
	if ref.Kind.Empty() {
		return ref
	}
	namespaced, known := k.namespaced[ref.Kind.GroupKind()]
	if _, info, builtin := openapi.Builtin(ref.Kind); builtin {
		namespaced = info.Namespaced
	} else if !known {
		namespaced = ref.Namespace != ""
		k.namespaced[ref.Kind.GroupKind()] = namespaced
	}
	switch {
	case namespaced && ref.Namespace == "":
		at.errorf("the kind %s needs a namespace", ref.Kind.Kind).suggest("write " + parts[1] + " NAMESPACE/" + ref.Name)
	case !namespaced && ref.Namespace != "":
		at.errorf("the kind %s has no namespace", ref.Kind.Kind).suggest("write " + parts[1] + " " + ref.Name)
	}
	return ref
}

// find prefers a kind that the rules or the files use to a built-in one, and among those the core group.
func (k *kinds) find(at node, text string) schema.GroupVersionKind {
	name, qualifier, qualified := strings.Cut(text, ".")
	other := func(kind schema.GroupVersionKind) bool {
		return kind.Kind != name || qualified && qualifier != kind.Group && qualifier != strings.TrimSuffix(kind.Version+"."+kind.Group, ".")
	}
	if used := slices.DeleteFunc(slices.Clone(k.used), other); len(used) > 0 {
		if i := slices.IndexFunc(used, func(kind schema.GroupVersionKind) bool { return kind.Group != used[0].Group }); i > 0 {
			at.errorf("the rules use more than one kind called %s", name).suggest("write " + qualify(used[0]) + " or " + qualify(used[i]))
		}
		return used[0]
	}
	all := openapi.BuiltinKinds()
	builtin := slices.DeleteFunc(slices.Clone(all), func(kind schema.GroupVersionKind) bool { return other(kind) || !fakecluster.Serves(kind) })
	if len(builtin) > 0 {
		// BuiltinKinds sorts the core group first.
		slices.SortStableFunc(builtin, newestFirst)
		return builtin[0]
	}
	var names []string
	for _, kind := range append(all, k.used...) {
		names = append(names, kind.Kind)
	}
	names = slices.DeleteFunc(names, func(known string) bool { return known == name })
	at.errorf("unknown kind %s", text).suggest(didYouMean(name, names, "put its CustomResourceDefinition beside the test"))
	return schema.GroupVersionKind{}
}

func qualify(kind schema.GroupVersionKind) string {
	return strings.TrimSuffix(kind.Kind+"."+kind.Version+"."+kind.Group, ".")
}

// assumed gives CRDs for the custom kinds of the rules that have none among the
// files. They take any fields, have a status subresource, and are namespaced
// unless the test names an object otherwise.
func (k *kinds) assumed() (crds []map[string]any) {
	versions := map[schema.GroupKind][]any{}
	var order []schema.GroupVersionKind
	for i, kind := range k.used {
		_, _, builtin := openapi.Builtin(kind)
		if builtin || scheme.Scheme.IsGroupRegistered(kind.Group) || k.described[kind.GroupKind()] || slices.Contains(k.used[:i], kind) {
			continue
		}
		if versions[kind.GroupKind()] == nil {
			order = append(order, kind)
		}
		versions[kind.GroupKind()] = append(versions[kind.GroupKind()], map[string]any{
			"name": kind.Version, "subresources": map[string]any{"status": map[string]any{}},
		})
	}
	for _, kind := range order {
		plural, _ := meta.UnsafeGuessKindToResource(kind)
		scope := "Namespaced"
		if namespaced, named := k.namespaced[kind.GroupKind()]; named && !namespaced {
			scope = "Cluster"
		}
		crds = append(crds, map[string]any{
			"metadata": map[string]any{"name": plural.GroupResource().String()},
			"spec": map[string]any{
				"group": kind.Group, "scope": scope, "versions": versions[kind.GroupKind()],
				"names": map[string]any{"kind": kind.Kind, "plural": plural.Resource},
			},
		})
	}
	return crds
}
