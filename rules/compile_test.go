package rules_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/template"
)

func TestCompiledValues(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}}"
	lookup := func(r *rules.Rule) any {
		a := r.Related["a"]
		return []bool{a.Single, a.AllNamespaces, a.Namespaces != nil}
	}
	child := func(r *rules.Rule) any {
		c := r.Actions[0].Child
		return []any{c.Kinds, c.ComputedKind, c.AnyKind, c.AnyNamespace}
	}
	request := func(r *rules.Rule) any {
		h := r.Actions[0].HTTP
		return []any{h.Method, h.Timeout, h.Expect, h.AllowedHosts}
	}
	flow := func(r *rules.Rule) any { return r.Flow }
	pausable := func(r *rules.Rule) any { return r.Pausable }
	for _, c := range []struct {
		spec string
		get  func(*rules.Rule) any
		want string
	}{
		{"", flow, "{30 0 0s false}"},
		{"flow: {shares: 5, rate: 10/m}", flow, "{5 10 1m0s false}"},
		{"flow: {rate: 3/30s}", flow, "{30 3 30s false}"},
		{"flow: {rate: 1/d}", flow, "{30 1 24h0m0s false}"},
		{"", pausable, "false"},
		{"define: {}", pausable, "true"},
		{"define: {}\npausable: false", pausable, "false"},
		{
			"every: 90\nserviceAccount: a/b\nformerly: c\nsuspend: yes",
			func(r *rules.Rule) any { return []any{r.Every, r.ServiceAccount, r.Formerly, r.Suspend} },
			"[1m30s a/b c true]",
		},
		{
			"schedule: 0 9 * * *\ntimeZone: Asia/Tokyo",
			func(r *rules.Rule) any { return r.Schedule.Next(time.Date(2030, 1, 1, 1, 0, 0, 0, time.UTC)).UTC() },
			"2030-01-02 00:00:00 +0000 UTC",
		},
		{
			"watch: {apiVersion: apps/v1, kind: Deployment, name: a, namespace: [b, c, b], selector: {d: e}, fields: " +
				"{spec.replicas: 1}}",
			func(r *rules.Rule) any {
				s := r.Watch[0]
				return []any{s.Kind, s.Names, s.Namespaces, s.Selector, s.Fields}
			},
			"[apps/v1, Kind=Deployment [a] [b c] d=e [{spec.replicas 1}]]",
		},
		{
			"watch: {apiVersion: v1, kind: Pod, namespace: '*'}",
			func(r *rules.Rule) any { return r.Watch[0].Namespaces == nil },
			"true",
		},
		{"related: {a: {apiVersion: v1, kind: Pod}}", lookup, "[false false false]"},
		{"related: {a: {apiVersion: v1, kind: Pod, name: a, namespace: '*'}}", lookup, "[true true false]"},
		{"related: {a: {apiVersion: v1, kind: Pod, ownerOf: object, namespace: '${\"*\"}'}}", lookup, "[true false true]"},
		{"related: {a: {apiVersion: v1, kind: Pod, names: [a], namespaceSelector: a=b}}", lookup, "[false true false]"},
		{"related: {a: {apiVersion: v1, kind: Pod, namespace: a, namespaceSelector: a=b}}", lookup, "[false false true]"},
		{"actions: [{name: a, apply: " + pod + "}]", child, "[[/v1, Kind=Pod] false false false]"},
		{
			"actions: [{name: a, apply: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: b}}}]",
			child,
			"[[/v1, Kind=Pod] false false true]",
		},
		{
			"actions: [{name: a, apply: {apiVersion: v1, kind: Pod, metadata: '${object.spec.metadata}'}}]",
			child,
			"[[/v1, Kind=Pod] false false false]",
		},
		{"actions: [{name: a, apply: '${object.spec.a}', kinds: any, anyNamespace: true}]", child, "[[] true true true]"},
		{
			"actions: [{name: a, create: '${object.spec.a}', kinds: [{apiVersion: v1, kind: Pod}]}]",
			child,
			"[[/v1, Kind=Pod] true false false]",
		},
		{"actions: [{name: a, http: {url: 'https://a.example'}}]", request, "[GET 10s [] []]"},
		{"actions: [{name: a, http: {url: 'https://a.example', body: '', expect: 201}}]", request, "[POST 10s [201] []]"},
		{
			"actions: [{name: a, http: {url: '${object.spec.a}', method: put, timeout: 2, allowedHosts: [A.example]}}]",
			request,
			"[PUT 2s [] [a.example]]",
		},
		{
			"vars: {a: '${vars.b}', b: '${actions.a}', c: 1}\nactions: [{name: a, apply: " + pod + "}]",
			func(r *rules.Rule) any { return []bool{r.Vars["a"].Fresh, r.Vars["b"].Fresh, r.Vars["c"].Fresh} },
			"[true true false]",
		},
		{
			"actions: [{name: a, log: a}, log: b]\nhooks: {added: [log: c]}\nfinalizer: {actions: [log: d]}",
			func(r *rules.Rule) any {
				var names []any
				for _, action := range r.AllActions() {
					names = append(names, action.Name, action.Path)
				}
				return names
			},
			"[a [actions 0] actions[1] [actions 1] finalizer.actions[0] [finalizer actions 0] hooks.added[0] [hooks added 0]]",
		},
		{
			"actions: [{name: a, patch: {spec: {a: 1}}}]",
			func(r *rules.Rule) any { return []any{r.Actions[0].Target, r.Actions[0].Reaches, len(r.Sites)} },
			"[object [object] 0]",
		},
		{
			"related: {a: {apiVersion: v1, kind: Pod}, b: {apiVersion: v1, kind: Node}}\nvars: {all: {pods: " +
				"'${concat(related.a, [actions.c])}'}}\n" +
				"actions: [{forEach: vars.all.pods, delete: 'len(related.b) > object.spec.n ? item : nil'}, {name: c, " +
				"apply: " + pod + "}]",
			func(r *rules.Rule) any { return r.Actions[0].Reaches },
			"[actions.c related.a]",
		},
	} {
		if got := fmt.Sprint(c.get(mustLoad(t, document(c.spec)))); got != c.want {
			t.Errorf("%s\ngot  %s\nwant %s", c.spec, got, c.want)
		}
	}
}

func TestShapeFollowsWhatDecidesTheChildren(t *testing.T) {
	const spec = `vars: {name: '${vars.prefix}-a', prefix: web, replicas: 1}
actions:
  - name: a
    when: object.spec.enabled
    forEach: object.spec.list
    apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: '${vars.name}', labels: {tier: one}}
      spec: {replicas: '${vars.replicas}'}`
	shape := func(spec string) string { return mustLoad(t, document(spec)).Actions[0].Shape }
	for _, c := range []struct {
		old, changed string
		differs      bool
	}{
		{"- name: a", "- name: b", true},
		{"spec.enabled", "spec.other", true},
		{"spec.list", "spec.other", true},
		{"- name: a", "- name: a\n    cluster: edge", true},
		{"Deployment", "StatefulSet", true},
		{"apps/v1", "example.com/v1", true},
		{"labels:", "namespace: b, labels:", true},
		{"prefix: web", "prefix: api", true},
		{"apps/v1", "apps/v2", false},
		{"tier: one", "tier: two", false},
		{"replicas: 1", "replicas: 2", false},
	} {
		if differs := shape(strings.Replace(spec, c.old, c.changed, 1)) != shape(spec); differs != c.differs {
			t.Errorf("from %q to %q the shape changes: %t", c.old, c.changed, differs)
		}
	}
}

func TestNilInAVarWidensNothing(t *testing.T) {
	rule := mustLoad(t, document(`vars:
  labels: {app: web, tenant: '${object.spec.tenant}'}
  same: ${vars.labels}
related:
  pods: {apiVersion: v1, kind: Pod, selector: '${vars.same}'}
actions:
  - {name: a, apply: {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {selector: '${vars.labels}'}}}
  - {name: b, apply: {apiVersion: v1, kind: Service, metadata: {name: b, labels: '${vars.labels}'}}}`))
	dropped := map[string]any{"app": "web"}
	env := expression.NewEnv(
		expression.Values{"object": map[string]any{}, "vars": map[string]any{"labels": dropped, "same": dropped}},
		time.Time{},
	)
	if got, err := rule.Related["pods"].Selector.Render(env); !errors.Is(err, template.ErrNil) {
		t.Errorf("the look-up selects by %v (%v), want it to find nothing", got, err)
	}
	if got, err := rule.Actions[0].Child.Manifest.Render(env); err == nil {
		t.Errorf("got the Service %v, want an error", got)
	}
	got, err := rule.Actions[1].Child.Manifest.Field("metadata", "labels").Render(env)
	if err != nil || !cmp.Equal(got, dropped) {
		t.Errorf("got the labels %v (%v), want %v", got, err, dropped)
	}
}

// concealing is an environment that remembers what it is told to conceal.
type concealing struct {
	expression.Env
	texts []string
}

func (c *concealing) MarkSecret(text string) { c.texts = append(c.texts, text) }

func TestValuesDerivedFromASecret(t *testing.T) {
	rule := mustLoad(t, document(`watch: {apiVersion: v1, kind: Secret}
match: object.data.a == "other"
vars:
  upper: ${upper(object.data.a)}
  hash: ${hash(object.data.a)}
  name: ${object.metadata.name}`))
	object := map[string]any{"metadata": map[string]any{"name": "open"}, "data": map[string]any{"a": "hidden-value"}}
	env := &concealing{Env: expression.NewEnv(expression.Values{"object": object}, time.Time{})}
	for name, want := range map[string]bool{"upper": true, "hash": false, "name": false} {
		text, err := rule.Vars[name].Template.RenderText(env)
		if err != nil || slices.Contains(env.texts, text) != want {
			t.Errorf("vars.%s is %q (%v), and %q is concealed", name, text, err, env.texts)
		}
	}
	facts := rule.Match.Explain(env)
	if len(facts) == 0 || strings.Contains(fmt.Sprint(facts), "hidden-value") {
		t.Errorf("match is explained by %v", facts)
	}
}

func TestObjectsThatMayBeSecretsKeepTheirNames(t *testing.T) {
	rule := mustLoad(
		t,
		document("watch: [{apiVersion: v1, kind: Secret}, {apiVersion: v1, kind: ConfigMap}]\nactions: [delete: object]"),
	)
	object := map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "settings"}}
	env := &concealing{Env: expression.NewEnv(expression.Values{"object": object}, time.Time{})}
	if _, err := rule.Actions[0].Target.Eval(env); err != nil || env.texts != nil {
		t.Errorf("%q of a ConfigMap is concealed (%v)", env.texts, err)
	}
}
