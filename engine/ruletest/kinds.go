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

	"windvane.dev/windvane/engine/crd"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world/fakecluster"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/yamlnode"
)

// kinds resolves the short kind names in a test, such as Deployment, to a group and version.
type kinds struct {
	*validator
	// used holds the kinds that the rules name, followed by those of the CRDs in the files.
	used []schema.GroupVersionKind
	// namespaced holds the scope of each custom kind. It comes from the CRD or, without one, from the test's first
	// reference to the kind.
	namespaced map[schema.GroupKind]bool
	// described holds the kinds that have a CRD in the files or a define in a rule.
	described map[schema.GroupKind]bool
	schemas   map[schema.GroupVersionKind]*openapi.Schema
	// defined holds the CRDs of the rules so far, by name.
	defined  map[string]map[string]any
	clusters map[string][]string
}

func newKinds(clusters map[string][]string, v *validator) *kinds {
	return &kinds{
		validator:  v,
		namespaced: map[schema.GroupKind]bool{},
		described:  map[schema.GroupKind]bool{},
		schemas:    map[schema.GroupVersionKind]*openapi.Schema{},
		defined:    map[string]map[string]any{},
		clusters:   clusters,
	}
}

// add makes the kinds of some rules and CRDs known. They come before those of the rules that they replace.
func (k *kinds) add(tested []*rules.Rule, crds []map[string]any) {
	earlier := k.used
	k.used = nil
	for _, rule := range tested {
		k.used = append(k.used, rule.Kinds()...)
	}
	for _, manifest := range append(k.define(tested), crds...) {
		// An invalid CRD is reported when it is installed.
		served, _ := openapi.FromCRD(manifest)
		for _, kind := range slices.SortedFunc(maps.Keys(served), newestFirst) {
			k.used = append(k.used, kind)
			k.schemas[kind] = served[kind].Schema
			k.namespaced[kind.GroupKind()] = served[kind].Namespaced
			k.described[kind.GroupKind()] = true
		}
	}
	k.used = append(k.used, earlier...)
}

// define returns the CRDs of some rules as the cluster will have them, after those of their earlier revisions.
func (k *kinds) define(tested []*rules.Rule) (crds []map[string]any) {
	for _, definition := range definitions(tested) {
		name := object.TextAt(definition, "metadata", "name")
		if k.defined[name] == nil {
			k.defined[name] = definition
		} else if merged, err := crd.Merge(k.defined[name], definition); err == nil {
			// After an error the CRD stays as it is, and the engine reports the rule as Invalid.
			k.defined[name] = merged.CRD
		}
		crds = append(crds, k.defined[name])
	}
	return crds
}

// schemaOf returns nil for a kind that is neither built in nor defined in the files.
func (k *kinds) schemaOf(kind schema.GroupVersionKind) *openapi.Schema {
	if described, _, builtin := openapi.Builtin(kind); builtin {
		return described
	}
	return k.schemas[kind]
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

// ref parses "Kind namespace/name", the form that object.Ref prints. The kind may be followed by ".group" or
// ".version.group".
func (k *kinds) ref(at *yamlnode.Node, text string) object.Ref {
	parts := refForm.FindStringSubmatch(text)
	if parts == nil {
		k.errorf(at, "%q names no object", text).Suggest("write KIND NAMESPACE/NAME, or KIND NAME for a cluster-scoped one")
		return object.Ref{}
	}
	ref := object.Ref{Kind: k.find(at, parts[1]), Namespace: parts[2], Name: parts[3], Cluster: parts[4]}
	if _, declared := k.clusters[ref.Cluster]; ref.Cluster != "" && !declared {
		k.errorf(at, "the cluster %q is not in spec.clusters", ref.Cluster).
			Suggest(didYouMean(ref.Cluster, slices.Sorted(maps.Keys(k.clusters)), ""))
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
		k.errorf(at, "the kind %s needs a namespace", ref.Kind.Kind).Suggest("write " + parts[1] + " NAMESPACE/" + ref.Name)
	case !namespaced && ref.Namespace != "":
		k.errorf(at, "the kind %s has no namespace", ref.Kind.Kind).Suggest("write " + parts[1] + " " + ref.Name)
	}
	return ref
}

// find resolves a kind name. It prefers a kind that the rules or files use to a built-in one, and among built-in ones
// the newest version, then the core group.
func (k *kinds) find(at *yamlnode.Node, text string) schema.GroupVersionKind {
	name, qualifier, qualified := strings.Cut(text, ".")
	other := func(kind schema.GroupVersionKind) bool {
		return kind.Kind != name || qualified && qualifier != kind.Group && text != qualify(kind)
	}
	if used := slices.DeleteFunc(slices.Clone(k.used), other); len(used) > 0 {
		inOtherGroup := func(kind schema.GroupVersionKind) bool { return kind.Group != used[0].Group }
		if i := slices.IndexFunc(used, inOtherGroup); i > 0 {
			k.errorf(at, "the rules use more than one kind called %s", name).
				Suggest("write " + qualify(used[0]) + " or " + qualify(used[i]))
		}
		return used[0]
	}
	all := openapi.BuiltinKinds()
	builtin := slices.DeleteFunc(slices.Clone(all), func(kind schema.GroupVersionKind) bool {
		return other(kind) || !fakecluster.Serves(kind)
	})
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
	k.errorf(at, "unknown kind %s", text).
		Suggest(didYouMean(name, names, "put its CustomResourceDefinition beside the test"))
	return schema.GroupVersionKind{}
}

func qualify(kind schema.GroupVersionKind) string {
	return strings.TrimSuffix(kind.Kind+"."+kind.Version+"."+kind.Group, ".")
}

// assumed returns stand-in CRDs for the custom kinds that have no CRD in the files. They accept any fields, have a
// status subresource, and are namespaced unless the test refers to an object without a namespace.
func (k *kinds) assumed() (crds []map[string]any) {
	versions := map[schema.GroupKind][]any{}
	var order []schema.GroupVersionKind
	for i, kind := range k.used {
		_, _, builtin := openapi.Builtin(kind)
		known := builtin || scheme.Scheme.IsGroupRegistered(kind.Group) || k.described[kind.GroupKind()]
		if known || slices.Contains(k.used[:i], kind) {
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
