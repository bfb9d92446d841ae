package live

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
)

var (
	configMapKind = corev1.SchemeGroupVersion.WithKind("ConfigMap")
	secretKind    = corev1.SchemeGroupVersion.WithKind("Secret")
)

const (
	watchAll    = "watch: {apiVersion: v1, kind: ConfigMap}\n"
	watchAB     = "watch: {apiVersion: v1, kind: ConfigMap, namespace: [b, a]}\n"
	watchByName = "watch: {apiVersion: v1, kind: ConfigMap, names: [one]}\n"
	applySecret = "actions: [{name: s, apply: {apiVersion: v1, kind: Secret, metadata: {name: s}}}]\n"
	lookUpPods  = "related: {pods: {apiVersion: v1, kind: Pod}}\n"
	announce    = "actions: [{name: e, event: {reason: Seen, message: seen}}]\n"
)

func planOf(t *testing.T, spec string, allowed []string, options Options) watchPlan {
	t.Helper()
	text := "apiVersion: windvane.dev/v1alpha1\nkind: Rule\nmetadata: {name: r}\nspec:" +
		strings.ReplaceAll("\n"+spec, "\n", "\n  ")
	set := rules.Load(rules.File{Name: "r.yaml", Data: []byte(text)})
	if len(set.Rules) != 1 {
		t.Fatal(set.Errors())
	}
	return newWatchPlan(&clusters.Config{Instance: "i", Namespaces: allowed}, set.Rules[0], options)
}

// describe returns the kind of a watch and all that the API server filters it by.
func describe(spec watchSpec) string {
	where := "all"
	if spec.request.Namespaces != nil {
		where = fmt.Sprint(spec.request.Namespaces)
	}
	parts := []string{spec.kind.Kind, where, spec.request.Name, spec.request.LabelSelector}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

// startUpWatches describes the watches that a plan starts for a ledger entry, sorted.
func startUpWatches(p watchPlan, entry ledger.Entry) string {
	specs := slices.Collect(maps.Values(p.parentWatches(len(entry.Finalizers) > 0, nil)))
	if p.needsNamespaces() {
		specs = append(specs, namespacesWatch("", true))
	}
	for _, lookup := range p.staticLookups() {
		specs = append(specs, p.lookupWatch(lookup, ""))
	}
	children, finalizers := p.recordedScopes(entry)
	for _, scope := range slices.Concat(p.staticChildScopes(), children) {
		specs = append(specs, p.childWatch(scope, false))
	}
	for _, scope := range finalizers {
		specs = append(specs, p.finalizerWatch(scope))
	}
	var texts []string
	for _, spec := range specs {
		texts = append(texts, strings.ReplaceAll(describe(spec), marks.InstanceLabel+"=i", "labelled"))
	}
	slices.Sort(texts)
	return strings.Join(slices.Compact(texts), "; ")
}

func TestStartUpWatches(t *testing.T) {
	oldFinalizer := ledger.FinalizerScope{Name: "a.example/a", APIVersion: "v1", Kind: "Pod", Namespace: "x"}
	allSecrets := toLedger(world.ChildScope{Kind: secretKind}, "")
	for name, c := range map[string]struct {
		spec    string
		allowed []string
		options Options
		entry   ledger.Entry
		want    string
	}{
		"cluster-wide": {
			spec: watchAll + lookUpPods + applySecret,
			want: "ConfigMap all; Pod all; Secret all labelled",
		},
		"children and look-ups follow the parents' namespaces": {
			spec: watchAB + lookUpPods + applySecret,
			want: "ConfigMap [a b]; Pod [a b]; Secret [a] labelled; Secret [b] labelled",
		},
		"--namespaces narrows a cluster-wide rule": {
			spec: watchAll + lookUpPods + applySecret, allowed: []string{"c"},
			want: "ConfigMap [c]; Pod [c]; Secret [c] labelled",
		},
		"no allowed namespace means none, not all": {
			spec: watchAB + applySecret, allowed: []string{"c"},
			want: "ConfigMap []",
		},
		"a label selector is not sent to the server": {
			spec: "watch: {apiVersion: v1, kind: ConfigMap, selector: a=b}\n" + announce,
			want: "ConfigMap all",
		},
		"a namespaceSelector needs Namespaces": {
			spec: "watch: {apiVersion: v1, kind: ConfigMap, namespaceSelector: a=b}\n" + announce,
			want: "ConfigMap all; Namespace all",
		},
		"a single name is sent to the server": {spec: watchByName + announce, want: "ConfigMap all one"},
		"a recorded finalizer widens the watch and adds its own": {
			spec: watchByName + announce, entry: ledger.Entry{Finalizers: []ledger.FinalizerScope{oldFinalizer}},
			want: "ConfigMap all; Pod [x]",
		},
		"a conditional child is not watched until it is written": {
			spec: watchAll + strings.Replace(applySecret, "name: s,", "name: s, when: object.data != nil,", 1),
			want: "ConfigMap all",
		},
		"Only narrows everything to one parent": {
			spec:    watchAll + lookUpPods + applySecret,
			options: Options{Only: &object.Ref{Kind: configMapKind, Namespace: "n", Name: "one"}},
			entry: ledger.Entry{
				ChildScopes: []ledger.ChildScope{allSecrets},
				Finalizers:  []ledger.FinalizerScope{oldFinalizer},
			},
			want: "ConfigMap [n] one; Secret [n] labelled",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := startUpWatches(planOf(t, c.spec, c.allowed, c.options), c.entry); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestWhichScopeCoversAWrite(t *testing.T) {
	children := world.ChildScope{Kind: secretKind}
	patched := world.ChildScope{Kind: configMapKind, Patched: true}
	for _, c := range []struct {
		watch           string
		scope           world.ChildScope
		namespace, want string
	}{
		{watch: watchAll, scope: children, namespace: "a", want: ""},
		{watch: watchAB, scope: children, namespace: "b", want: "b"},
		{watch: watchAB, scope: children, namespace: "", want: "a"},
		{watch: watchAB, scope: patched, namespace: "b", want: "b"},
		{watch: watchAB, scope: patched, namespace: "c", want: ""},
	} {
		named := planOf(t, c.watch+applySecret, nil, Options{}).namedNamespaces(c.scope)
		if got := coveringScope(c.scope, c.namespace, named).Namespace; got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestScopesThatTheRuleNoLongerWritesAreLeftovers(t *testing.T) {
	p := planOf(t, watchAB+applySecret, nil, Options{})
	for scope, want := range map[ledger.ChildScope]bool{
		{APIVersion: "v1", Kind: "Secret", Namespace: "a"}:                  false,
		{APIVersion: "v1", Kind: "Secret", Namespace: "c"}:                  true,
		{APIVersion: "v1", Kind: "Secret"}:                                  true,
		{APIVersion: "v1", Kind: "Service", Namespace: "a"}:                 true,
		{APIVersion: "v1", Kind: "Secret", Namespace: "a", Patched: true}:   true,
		{APIVersion: "v1", Kind: "Secret", Namespace: "a", Cluster: "edge"}: true,
	} {
		if got := p.childWatch(scope, false).leftover; got != want {
			t.Errorf("%+v: leftover is %v", scope, got)
		}
	}
}

func TestOnlySelectedParentsKeepTheirFields(t *testing.T) {
	p := planOf(t, "watch: {apiVersion: v1, kind: ConfigMap, selector: a=b}\n"+announce, nil, Options{})
	keep := p.parentFilter(nil)
	for value, want := range map[string]bool{"b": true, "c": false} {
		o := &object.Object{Ref: object.Ref{Kind: configMapKind}, Labels: object.Pairs{{Key: "a", Value: value}}}
		if keep(o) != want {
			t.Errorf("a=%s: want %v", value, want)
		}
	}
}

func TestOptionsChooseIdentityAndProjection(t *testing.T) {
	const spec = "serviceAccount: n/robot\n" + watchAll + lookUpPods + applySecret
	for _, on := range []bool{false, true} {
		p := planOf(t, spec, nil, Options{AsCaller: on, WholeObjects: on})
		if asCaller := p.user == ""; asCaller != on {
			t.Errorf("AsCaller is %v, and the user is %q", on, p.user)
		}
		lookup, child := p.lookupWatch(p.rule.Related["pods"], ""), p.childWatch(p.staticChildScopes()[0], true)
		for _, watch := range []watchSpec{lookup, child} {
			if whole := watch.request.Projection.Fields.Covers(fields.All()); whole != on {
				t.Errorf("WholeObjects is %v, and whole is %v for %s", on, whole, watch.kind.Kind)
			}
		}
	}
}
