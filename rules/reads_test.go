package rules_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
)

func TestReads(t *testing.T) {
	const (
		pods  = "related:\n  pods: {apiVersion: v1, kind: Pod}\n"
		child = "actions:\n  - {name: a, apply: {apiVersion: v1, kind: Pod, metadata: {name: a}}}\n"
		// In want, ID stands for what tells which object a value is. A path that ends in {} is read only as a scalar.
		id = "apiVersion, kind, metadata.name, metadata.namespace, metadata.uid"
	)
	trigger := func(source string) string {
		return "watch: {apiVersion: v1, kind: Pod, triggers: {modified: '" + source + "'}}\nhooks: {modified: [log: a]}"
	}
	for name, c := range map[string]struct {
		spec string
		want map[string]string
	}{
		"nothing": {"", map[string]string{"expressions": "{}", "pass": "{}", "object": "{}"}},
		"through vars": {
			"vars: {spec: '${object.spec}', web: '${vars.spec.web}', unread: '${object.status}'}\nmatch: vars.web.port == 80",
			map[string]string{"object": "spec.web.port{}"},
		},
		"one entry of a var": {
			"vars: {a: {b: '${object.spec.b}', c: '${object.spec.c}'}}\nmatch: vars.a.b == 1",
			map[string]string{"object": "spec.b{}, spec.c{}"},
		},
		"fields of watch": {
			"watch: {apiVersion: v1, kind: Pod, fields: {spec.nodeName: a}}",
			map[string]string{"expressions": "spec.nodeName"},
		},
		"status is compared, not read": {
			"status: {a: '${object.spec.a}'}\nconditions: [{type: Ready, status: true}]",
			map[string]string{"expressions": "spec.a", "pass": "metadata.generation, spec.a, status.a, status.conditions"},
		},
		"hooks and triggers start no pass": {
			"watch: {apiVersion: v1, kind: Pod, triggers: {added: object.spec.a == 1}}\nhooks: {added: [log: " +
				"'${object.spec.b}']}\nfinalizer: {actions: [log: '${object.spec.c}']}",
			map[string]string{"pass": "spec.c", "object": "spec.a{}, spec.b, spec.c"},
		},
		"a modified hook sees every change": {"hooks: {modified: [log: a]}", map[string]string{"pass": "{}", "object": "*"}},
		"also with a trigger on the state": {
			trigger(`changed("spec.a") || object.spec.b == 1`),
			map[string]string{"object": "*"},
		},
		"but not with one that needs change": {
			trigger(`changed("spec.a") && old.spec.b == 1`),
			map[string]string{"object": "spec.a, spec.b{}"},
		},
		"a look-up": {
			"related:\n  pods: {apiVersion: v1, kind: Pod, name: '${object.spec.pod}', fields: {spec.a: 1}, where: " +
				"item.spec.b == object.spec.b,\n" +
				"    triggers: {modified: changed('spec.c')}}\nmatch: related.pods.spec.d == 1",
			map[string]string{"object": "spec.b, spec.pod", "related.pods": "spec.a, spec.b, spec.c, spec.d{}"},
		},
		"an unread look-up": {pods, map[string]string{"related.pods": "{}"}},
		"owners": {
			"related:\n  owner: {apiVersion: apps/v1, kind: ReplicaSet, ownerOf: object}\nmatch: related.owner.spec.a == 1",
			map[string]string{
				"object": "apiVersion, kind, metadata.name, metadata.namespace, metadata.ownerReferences, metadata.uid",
			},
		},
		"items of a look-up": {
			pods + "actions: [{forEach: related.pods, log: '${item.spec.a}'}]",
			map[string]string{"related.pods": "spec.a"},
		},
		"the keys of a map": {"actions: [{forEach: object.data, log: '${index}'}]", map[string]string{"object": "data"}},
		"the values of a map of objects": {
			pods + "actions: [{forEach: 'groupBy(related.pods, .spec.a)', log: '${item.value[0].spec.b}'}]",
			map[string]string{"related.pods": "*"},
		},
		"a patch": {
			"actions: [{name: a, patch: {spec: {a: 1, list: [{b: 1}]}}}]",
			map[string]string{"expressions": "ID, spec.a, spec.list"},
		},
		"an empty map in a patch": {
			"actions: [{name: a, patch: {spec: {a: {}}}}]",
			map[string]string{"expressions": "ID, spec.a"},
		},
		"a patch of items": {pods + "actions: [{name: a, forEach: related.pods, target: item, " +
			"patch: {spec: {a: 1}}}]", map[string]string{"object": "{}", "related.pods": "ID, spec.a"}},
		"scale": {
			"actions: [{name: a, subresource: scale, patch: '${object.spec.b}'}]",
			map[string]string{"pass": "ID, spec.b, spec.replicas"},
		},
		"operations": {
			"actions: [jsonPatch: [{op: copy, from: /spec/a, path: /spec/list/0/b}, {op: remove, path: " +
				"'/spec/map/x${object.kind}'}]]",
			map[string]string{"pass": "ID, spec.a, spec.list, spec.map"},
		},
		"a computed operation": {"actions: [jsonPatch: ['${object.spec.op}']]", map[string]string{"pass": "*"}},
		"a delete": {
			pods + "actions: [delete: 'filter(related.pods, .spec.a == 1)']",
			map[string]string{"related.pods": "ID, spec.a{}"},
		},
		"an unread child": {child, map[string]string{"actions.a": "(nothing)"}},
		"a child": {
			child + "vars: {a: '${actions.a.status}'}\nstatus: {a: '${vars.a.podIP}'}",
			map[string]string{"actions.a": "status.podIP"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			rule := mustLoad(t, document(c.spec))
			sets := readSets(rule)
			for key, want := range c.want {
				if diff := cmp.Diff(strings.Replace(want, "ID", id, 1), sets[key].String()); diff != "" {
					t.Errorf("%s: %s", key, diff)
				}
			}
			if !rule.Reads.Object.Covers(rule.Reads.Pass) || !rule.Reads.Pass.Covers(rule.Reads.Expressions) {
				t.Errorf("the reads are not nested: %+v", rule.Reads)
			}
		})
	}
}

func TestReadsActions(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}}"
	rule := mustLoad(t, document(`vars: {direct: '${actions.a.status}', indirect: '${vars.direct}'}
actions:
  - {name: z, apply: `+pod+`}
  - {name: a, apply: `+pod+`}
  - {when: vars.indirect != nil, log: '${actions.z.kind}'}
conditions: [{type: Ready, status: '${vars.indirect != nil}'}]`))
	got := [][]string{rule.Actions[0].ReadsActions, rule.Actions[2].ReadsActions, rule.StatusReadsActions}
	if diff := cmp.Diff([][]string{nil, {"z", "a"}, {"a"}}, got); diff != "" {
		t.Error(diff)
	}
}

// readSets returns every set of fields that a rule reads, by the name that TestReads uses for it.
func readSets(rule *rules.Rule) map[string]*fields.Set {
	sets := map[string]*fields.Set{
		"expressions": rule.Reads.Expressions,
		"pass":        rule.Reads.Pass,
		"object":      rule.Reads.Object,
	}
	for name, lookup := range rule.Related {
		sets["related."+name] = lookup.Reads
	}
	for _, action := range rule.Actions {
		if action.Child != nil {
			sets["actions."+action.Name] = action.Child.Reads
		}
	}
	return sets
}
