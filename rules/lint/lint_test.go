package lint_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
	"windvane.dev/windvane/rules/lint"
	"windvane.dev/windvane/rules/openapi"
)

const (
	deployments = "watch: {apiVersion: apps/v1, kind: Deployment}\n"
	workloads   = "watch: [{apiVersion: apps/v1, kind: Deployment}, {apiVersion: apps/v1, kind: StatefulSet}]\n"
	widgets     = "watch: {apiVersion: example.com/v1, kind: Widget}\n"
	sites       = "watch: {apiVersion: example.com/v1, kind: Site}\n" +
		"define: {spec: {type: object, properties: {size: {type: integer}}}, status: {type: object, " +
		"properties: {url: {type: string}}}}\n"
	pods  = "related: {pods: {apiVersion: v1, kind: Pod}}\n"
	child = "actions:\n- name: c\n  apply:\n    apiVersion: apps/v1\n    kind: Deployment\n" +
		"    metadata: {name: a}\n    spec:\n      "
)

// load wraps a spec in a rule and loads it. It also returns the position of the ‸ in the spec, if there is one.
func load(t *testing.T, spec string) (*catalog.Catalog, rules.Position) {
	t.Helper()
	text := "apiVersion: windvane.dev/v1alpha1\nkind: Rule\nmetadata: {name: r}\nspec:\n  " +
		strings.ReplaceAll(spec, "\n", "\n  ")
	before, after, _ := strings.Cut(text, "‸")
	files := catalog.Load(rules.File{Name: "r.yaml", Data: []byte(before + after)})
	if len(files.Errors) > 0 {
		t.Fatalf("the rule does not load: %v", files.Errors)
	}
	return files, rules.Position{
		File:   "r.yaml",
		Line:   strings.Count(before, "\n") + 1,
		Column: len(before) - strings.LastIndex(before, "\n"),
	}
}

func TestReportsOneErrorAtItsPosition(t *testing.T) {
	for name, test := range map[string]struct{ spec, want string }{
		"match": {
			deployments + "match: object.spec.‸replcas > 1",
			`Deployment has no field spec.replcas; did you mean "replicas"?`,
		},
		"wrapped":          {deployments + "match: ${object.spec.‸replcas > 1}", `"replicas"`},
		"in a longer text": {deployments + "actions:\n- log: a ${object.kind} b ${object.spec.‸replcas}", `"replicas"`},
		"in a key":         {deployments + "vars:\n  m:\n    ${object.metadata.‸naem}: x", `"name"`},
		"folded":           {deployments + "match: >-\n  true &&\n  object.spec.‸pasued", `"paused"`},
		"closure": {
			deployments + `match: any(object.spec.template.spec.containers, .‸imgae == "a")`,
			`spec.template.spec.containers[].imgae; did you mean "image"?`,
		},
		"index": {deployments + `match: object.spec.template.spec.containers[0].‸imgae == "a"`, `"image"`},
		"list as a map": {
			deployments + `match: object.spec.template.spec.containers.‸image == "a"`,
			"spec.template.spec.containers of Deployment is a list",
		},
		"below a scalar": {deployments + `match: object.metadata.name.‸first == "a"`, "metadata.name is text"},
		"nothing near":   {deployments + `match: object.spec.‸containers != nil`, "spec has minReadySeconds, paused,"},
		"condition":      {deployments + `match: condition(object, "Available").‸staus == "True"`, `"status"`},
		"changed": {
			"watch: {apiVersion: apps/v1, kind: Deployment, triggers: {modified: 'changed(‸\"spec.replcas\")'}}",
			`"replicas"`,
		},
		"old": {deployments + "hooks:\n  modified:\n  - log: ${old.spec.‸replcas}", `"replicas"`},
		"no kind has it": {
			workloads + "match: object.spec.‸replcas > 1",
			"none of Deployment, StatefulSet has a field spec.replcas",
		},
		"unknown kind": {widgets + "match: object.metadata.‸lables != nil", `"labels"`},
		"define":       {sites + "match: object.spec.‸szie > 1", `Site has no field spec.szie; did you mean "size"?`},
		"look-up": {
			deployments + pods + `match: any(related.pods, .spec.‸nodeNmae == "a")`,
			`Pod has no field spec.nodeNmae`,
		},
		"look-up as one": {deployments + pods + `match: related.pods.‸spec != nil`, "related.pods is a list"},
		"where": {
			deployments + "related: {pods: {apiVersion: v1, kind: Pod, where: item.spec.‸replicas > 1}}",
			"Pod has no field",
		},
		"look-up's trigger": {
			deployments + "related: {pods: {apiVersion: v1, kind: Pod, triggers: {added: object.spec.‸replicas > 1}}}",
			"Pod has no field",
		},
		"item": {
			deployments + pods + "actions:\n- forEach: filter(related.pods, true)\n  log: ${item.spec.‸nodeNmae}",
			`"nodeName"`,
		},
		"through vars": {
			deployments + "vars:\n  a:\n    b: ${object.spec}\n  c: ${vars.a.b.template}\nmatch: vars.c.‸sepc != nil",
			"spec.template.sepc",
		},
		"child": {
			widgets + child + "replicas: 1\n- wait: actions.c.status.‸redyReplicas > 0",
			`"readyReplicas"`,
		},
		"fields of watch": {"watch: {apiVersion: v1, kind: Pod, fields: {‸spec.nodeNmae: a}}", `"nodeName"`},
		"fields of related": {
			widgets + "related: {pods: {apiVersion: v1, kind: Pod, fields: {‸spec.nodeNmae: a}}}",
			`"nodeName"`,
		},
		"manifest":          {widgets + child + "‸replcas: ${object.spec.n}", `"replicas"`},
		"manifest's list":   {widgets + child + "template: {spec: {containers: [{name: a}, {‸imgae: b}]}}", `"image"`},
		"map for a list":    {widgets + child + "template: {spec: {‸containers: {name: a}}}", "must be a list, not a map"},
		"text for a number": {widgets + child + "‸replicas: object.spec.n", "must be an integer, not text"},
		"number for text":   {widgets + child + "template: {spec: {‸hostname: 1}}", "put it in quotes"},
		"var in a manifest": {
			widgets + "vars: {c: {‸imgae: a}}\n" + child +
				"template: {spec: {containers: ['${vars.c}'], initContainers: ['${vars.c}']}}",
			`"image"`,
		},
		"patch": {deployments + "actions:\n- {name: p, patch: {spec: {‸replcas: 1}}}", `"replicas"`},
		"patch of a target": {
			deployments + pods + "actions:\n- {name: p, target: related.pods, patch: {spec: {‸replicas: 1}}}",
			"Pod has no field",
		},
		"pointer": {
			deployments + "actions:\n- jsonPatch: [{op: remove, path: /spec/template/spec/containers/0/‸imgae}]",
			`"image"`,
		},
		"pointer's value": {
			deployments + "actions:\n- jsonPatch: [{op: add, path: /spec/template/spec/containers/-, value: {‸imgae: a}}]",
			`"image"`,
		},
		"finalizer": {
			deployments + "finalizer:\n  actions:\n  - {name: p, patch: {spec: {‸replcas: 1}}}",
			`"replicas"`,
		},
		"status":            {sites + "status: {‸urll: a}", `"url"`},
		"kind lacks status": {"watch: {apiVersion: v1, kind: ConfigMap}\n‸status: {a: b}", "ConfigMap has no field status"},
		"lacks conditions": {
			"watch: {apiVersion: v1, kind: ResourceQuota}\n‸conditions: [{type: A, status: true}]",
			"no field status.conditions",
		},
		"label and boolean": {
			deployments + "match: object.metadata.labels.keep != ‸true",
			"metadata.labels.keep of Deployment is text, and cannot be compared with a boolean; put it in quotes",
		},
		"condition's status": {
			deployments + `match: condition(object, "Available").status == ‸true`,
			`write "True" or "False"`,
		},
		"number and text": {deployments + `match: true && ‸"2" <= object.spec.replicas`, "write it without quotes"},
		"compared in a loop": {
			deployments + pods + `match: any(related.pods, .spec.hostNetwork == ‸"true")`,
			"is a boolean",
		},
		"text as a condition": {deployments + "match: ‸object.metadata.labels.on", "is text, not true or false"},
		"list as a condition": {
			deployments + "actions:\n- {when: ‸object.spec.template.spec.volumes, log: a}",
			"is a list, not true or false",
		},
		"idle schedule": {
			widgets + "‸schedule: 0 9 * * *\nactions:\n- {name: h, http: {url: 'https://a.example', json: {}}}",
			"hooks.generic",
		},
		"resourceVersion": {deployments + "vars: {v: '${object.metadata.‸resourceVersion}'}", "use hash()"},
		"resourceVersion of a look-up, through a var": {
			widgets + pods + "vars: {p: '${related.pods}'}\nmatch: any(vars.p, .metadata.‸resourceVersion == 'a')", "use hash()",
		},
		"resourceVersion, picked": {deployments + "match: ‸len(pick(object.metadata, 'resourceVersion')) > 0", "use hash()"},
		"resourceVersion, changed": {
			"watch: {apiVersion: v1, kind: Pod, triggers: {modified: changed(‸'metadata.resourceVersion')}}", "use hash()",
		},
		"resourceVersion in a filter": {
			"watch: {apiVersion: v1, kind: Pod, fields: {‸metadata.resourceVersion: a}}", "use hash()",
		},
		"managedFields": {widgets + "match: len(object.metadata.‸managedFields) > 0", "always nil"},
		"last applied": {
			widgets + `match: object.metadata.annotations[‸"kubectl.kubernetes.io/last-applied-configuration"] != nil`,
			"always nil",
		},
		"removed version": {
			"watch: {apiVersion: policy/v1beta1, kind: ‸PodDisruptionBudget}",
			"since 1.25; did you mean apiVersion: policy/v1?",
		},
		"misspelt kind": {"watch: {apiVersion: apps/v1, kind: ‸Deploymnet}", `did you mean "Deployment"?`},
		"wrong group":   {"watch: {apiVersion: v1, kind: ‸Deployment}", "did you mean apiVersion: apps/v1?"},
		"wrong child's kind": {
			widgets + "actions:\n- {name: c, apply: '${object.spec}', kinds: [{apiVersion: v1, kind: ‸Configmap}]}",
			`"ConfigMap"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			files, at := load(t, test.spec)
			errs := lint.CheckAll(files, nil).Errors
			if len(errs) != 1 || errs[0].Position != at || errs[0].Rule != "r" || !strings.Contains(errs[0].Error(), test.want) {
				t.Errorf("want one error at %s with %q, got %v", at, test.want, errs)
			}
		})
	}
}

func TestReportsNoFalsePositives(t *testing.T) {
	for _, c := range []struct{ name, spec string }{
		{
			"version in a reference",
			"watch: {apiVersion: v1, kind: Event}\nmatch: object.involvedObject.resourceVersion != nil",
		},
		{"version in a manifest", widgets + "match: object.spec.manifest.metadata.resourceVersion == nil"},
		{"one kind has it", workloads + "match: object.spec.serviceName != nil"},
		{
			"unknown kind",
			widgets + "match: object.spec.any.thing[0].else != nil\nstatus: {a: b}\nconditions: [{type: A, status: true}]",
		},
		{"keys of a map", deployments + `match: object.metadata.labels.app == object.metadata.annotations["a.b/c"]`},
		{"computed key", deployments + "match: object.spec[object.kind].other != nil"},
		{"several sources", deployments + pods + "match: (related.pods[0] ?? object).spec.replicas > 1"},
		{
			"var of several",
			deployments + pods +
				"vars:\n  v: ${related.pods[0] ?? object}\nmatch: vars.v.spec.replicas > 1 && vars.v.spec.nodeName != nil",
		},
		{"var with a default", deployments + "vars:\n  v: '${object.spec ?? {extra: 1}}'\nmatch: vars.v.extra > 1"},
		{"merged", deployments + "match: 'merge(object.spec, {extra: 1}).extra > 1'"},
		{"mapped", deployments + pods + "match: 'any(map(related.pods, ({n: .spec.nodeName})), .n != nil)'"},
		{"pairs of a map", deployments + "actions:\n- forEach: object.metadata.labels\n  log: ${item.key}${item.value}"},
		{"pairs of a struct", deployments + "actions:\n- forEach: object.status\n  log: ${item.key}"},
		{"literal items", deployments + "actions:\n- forEach: [{a: 1}]\n  log: ${item.a}"},
		{
			"saved response",
			deployments + "actions:\n- {name: h, http: {url: 'https://a.example', save: response.json}}\n- log: ${actions.h.id}",
		},
		{
			"children of forEach",
			widgets +
				"actions:\n- {name: c, forEach: object.spec.l, apply: '${item}', kinds: any}\n- wait: all(actions.c, .spec.x)",
		},
		{
			"numbers become text",
			widgets + "vars: {l: {a: 1}}\n" + child + "template: {metadata: {labels: '${vars.l}', annotations: {b: true}}}",
		},
		{
			"quantities and ports",
			widgets +
				child + "template: {spec: {containers: [{resources: {limits: {cpu: 0.5, memory: 1Gi}}, " +
				"livenessProbe: {tcpSocket: {port: http}}}]}}",
		},
		{
			"filtered var",
			widgets + "vars: {l: [{name: a}, {other: b}]}\n" + child +
				"template: {spec: {containers: '${filter(vars.l, .name != nil)}'}}",
		},
		{"null", widgets + child + "replicas: null"},
		{"scale", sites + "actions:\n- {name: p, subresource: scale, patch: {spec: {replicas: 1}}}"},
		{
			"escaped pointer",
			deployments + "actions:\n- jsonPatch: [{op: add, path: /metadata/labels/a.b~1c, value: x}, {op: remove, " +
				"path: '/spec/${object.kind}/x'}]",
		},
		{"custom kind of a name", "watch: {apiVersion: example.com/v1, kind: Deployment}"},
		{
			"comparable",
			deployments + `match: object.spec.replicas > 1.5 && object.spec.paused != nil && ` +
				`object.spec.strategy.rollingUpdate.maxSurge != "1%" && (object.spec.replicas ?? "") != ""`,
		},
		{
			"schedule with a date",
			widgets +
				"schedule: 0 9 * * *\nactions:\n- {name: h, http: {url: 'https://a.example', json: {day: '${now()[:10]}'}}}",
		},
		{"boolean condition", deployments + "match: object.spec.paused ?? true"},
		{"schedule of a GET", widgets + "schedule: 0 9 * * *\nactions:\n- {name: h, http: {url: 'https://a.example'}}"},
		{
			"a look-up's own name",
			deployments + "related:\n  triggers: {apiVersion: v1, kind: Pod, name: '${string(object.spec.replicas)}'}",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			files, _ := load(t, c.spec)
			if errs := lint.CheckAll(files, nil).Errors; len(errs) > 0 {
				t.Error(errs)
			}
		})
	}
}

func TestExamplesHaveNoErrorsAndEverySchema(t *testing.T) {
	tests, _ := filepath.Glob("../../examples/*/test.yaml")
	if len(tests) == 0 {
		t.Fatal("found no example")
	}
	for _, test := range tests {
		var files []rules.File
		paths, _ := filepath.Glob(filepath.Join(filepath.Dir(test), "*.yaml"))
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			files = append(files, rules.File{Name: path, Data: data})
		}
		if diff := cmp.Diff(lint.Report{}, lint.CheckAll(catalog.Load(files...), nil)); diff != "" {
			t.Errorf("%s:\n%s", filepath.Dir(test), diff)
		}
	}
}

func TestAsksTheClusterOnlyAboutItsOwnKinds(t *testing.T) {
	files, _ := load(t, sites+`related:
  far: {apiVersion: example.com/v1, kind: Far, cluster: spoke}
  near: {apiVersion: example.com/v1, kind: Near}
match: any(related.far, .spec.a) && any(related.near, .spec.a) && object.spec.size > 1`)
	var asked []string
	report := lint.CheckAll(files, func(kind schema.GroupVersionKind) (*openapi.Schema, error) {
		asked = append(asked, kind.Kind)
		return nil, errors.New("it is not served")
	})
	got := fmt.Sprint(asked, report.Errors, report.Unchecked)
	if got != "[Near] [r.yaml:9:46: it is not served] [Far of example.com/v1]" {
		t.Error(got)
	}
	other, _, _ := openapi.Builtin(schema.GroupVersionKind{Version: "v1", Kind: "Pod"})
	errs := lint.Check(files.Rules[0], func(schema.GroupVersionKind) *openapi.Schema { return other })
	if len(errs) != 1 || !strings.HasPrefix(errs[0].Message, "Near has no field spec.a") {
		t.Error(errs)
	}
}

func TestVarsThatDoubleCostLittle(t *testing.T) {
	spec := deployments + "match: vars.v60.‸replcas\nvars:\n  v0: ${object.spec}\n"
	for i := range 60 {
		spec += fmt.Sprintf("  v%d: ${vars.v%d ?? vars.v%[2]d}\n", i+1, i)
	}
	files, at := load(t, spec)
	if errs := lint.CheckAll(files, nil).Errors; len(errs) != 1 || errs[0].Position != at {
		t.Error(errs)
	}
}
