package e2e

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

type planChange struct {
	Effect, Detail string
	Object         struct{ Kind, Name string }
	Diff           []struct {
		Path          string
		Before, After any
	}
}

// String is "EFFECT KIND/NAME", and then each difference of an update as PATH:BEFORE>AFTER.
func (c planChange) String() string {
	text := c.Effect + " " + c.Object.Kind + "/" + c.Object.Name
	if c.Effect == "update" || c.Effect == "patch" || c.Effect == "revert" {
		for _, field := range c.Diff {
			text += fmt.Sprintf(" %s:%v>%v", field.Path, field.Before, field.After)
		}
	}
	return text
}

type planRule struct {
	Name, Revision, Edit, State, Message string
	Changes                              []planChange
	Stops                                []struct {
		Reason, Message string
		NotReached      []string
	}
}

type planReport struct {
	Rules   []planRule
	Summary map[string]int
}

// planReadOnly runs a command, and asserts that the server saw nothing from it but reads.
func planReadOnly(t *testing.T, h *harness.Test, args ...string) (result harness.Result) {
	t.Helper()
	requests := h.During(func() { result = h.Windvane(append(args, "-n", "$NS", "--instance", "$INSTANCE")...) })
	if reads := requests.Verb("get", "list", "watch"); len(reads) == 0 || len(reads) != len(requests) {
		t.Errorf("want only reads, and some:\n%s", requests)
	}
	return result
}

// planOf runs `windvane plan` for one rule, once with JSON output and once with text.
func planOf(
	t *testing.T, h *harness.Test, code int, rule string, flags ...string,
) (report planReport, text harness.Result) {
	t.Helper()
	args := append([]string{"plan", h.WriteFile("planned.yaml", rule)}, flags...)
	planReadOnly(t, h, append(args, "-o", "json")...).Exits(code).JSON(&report)
	text = planReadOnly(t, h, args...).Exits(code)
	t.Log(text)
	return report, text
}

func (r planReport) expect(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, change := range r.Rules[0].Changes {
		got = append(got, change.String())
	}
	if !slices.Equal(got, want) {
		t.Errorf("the changes are\n  %s\nwant\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

func TestPlanOfAFirstRun(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	for _, name := range []string{"a", "b", "c"} {
		h.Widget(name, "spec: {size: 1}")
	}
	foreign := h.Put("ConfigMap/r-c", "data: {whose: theirs}")
	report, text := planOf(t, h, 0, stampRule("r", "1"))
	report.expect(t, "create ConfigMap/r-a", "create ConfigMap/r-b")
	if rule := report.Rules[0]; rule.Edit != "new" || len(rule.Stops) != 1 || rule.Stops[0].Reason != "Conflict" {
		t.Errorf("want a new rule with one conflict: %+v", rule)
	}
	text.Prints("first run", `+   size: "1"`, "adopt: true", "Plan: 2 to create, 0 to change, 0 to delete, 1 failing.")
	if strings.Contains(text.Stdout, "\x1b") || strings.Contains(text.Stdout, "windvane.dev/") {
		t.Errorf("want no colour in a pipe, and no marks:\n%s", text)
	}
	h.ExpectUntouched(foreign)
	h.AwaitNames("Secret", "")
}

const planApp = `
actions:
  - name: deployment
    apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: "${object.metadata.name}", annotations: {old: "yes"}}
      spec:
        selector: {matchLabels: {app: a}}
        template:
          metadata: {labels: {app: a}}
          spec:
            hostNetwork: false
            containers:
              - name: web
                image: web:1
                resources: {requests: {cpu: 0.5}}
                ports: [{containerPort: 80}]
                env: [{name: A, value: a}, {name: B, value: b}]
  - name: extra
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}
  - name: rolled
    key: one
    create: {apiVersion: v1, kind: ConfigMap, metadata: {name: rolled}}
  - name: label
    revert: true
    patch: {metadata: {labels: {seen: "yes"}}}
  - log: a line is no change
`

func TestPlanShowsWhatAnEditThenDoes(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := harness.WidgetRule("r", planApp)
	engine := h.Run(rule)
	h.Reconcile("a", "size: 1")
	h.Patch("Deployment/a", "metadata: {annotations: {theirs: stays}}")
	settled, text := planOf(t, h, 0, rule)
	settled.expect(t)
	text.Prints("rule r: unchanged", "Plan: 0 to create, 0 to change, 0 to delete.")

	edit := strings.NewReplacer(`, annotations: {old: "yes"}`, "", "web:1", "web:2", ", {name: B, value: b}", "",
		"key: one", "key: two",
		"name: extra}", "name: other}", "seen:", "noted:").Replace(rule)
	report, text := planOf(t, h, 0, edit)
	report.expect(t,
		"update Deployment/a metadata.annotations.old:yes><nil>"+
			" spec.template.spec.containers[name=web].env[name=B]:map[name:B value:b]><nil>"+
			" spec.template.spec.containers[name=web].image:web:1>web:2",
		"create ConfigMap/other", "replace ConfigMap/rolled", "patch Widget/a metadata.labels.noted:<nil>>yes",
		"revert Widget/a metadata.labels.seen:yes><nil>",
		"delete ConfigMap/extra")
	text.Prints(`- spec.template.spec.containers[name=web].image: "web:1"`,
		"Plan: 1 to create, 2 to change, 1 to delete, 1 to replace.")

	rolled := h.Get("ConfigMap/rolled")
	engine.Load(edit)
	h.AwaitGone("ConfigMap/extra")
	h.AwaitReplaced(rolled)
	h.Await("Deployment/a", `
metadata: {annotations: {old: null, theirs: stays}}
spec: {template: {spec: {containers: [{image: 'web:2', env: [{name: A}]}]}}}`)
	h.Await("Widget/a", "metadata: {labels: {noted: 'yes', seen: null}}")
	settled, _ = planOf(t, h, 0, edit)
	settled.expect(t)

	engine.Stop()
	h.Patch("Deployment/a", `[{op: replace, path: /spec/template/spec/containers/0/image, value: drifted}]`)
	drift, _ := planOf(t, h, 0, edit)
	drift.expect(t, "update Deployment/a spec.template.spec.containers[name=web].image:drifted>web:2")
}

func TestPlanTellsOfHeldRenamedAndRemovedRules(t *testing.T) {
	t.Parallel()
	h, engine := heldSetUp(t, stampRule("r", "1"))
	h.AwaitNames("ConfigMap", "windvane.dev/instance", "r-a r-b r-c r-d")
	edit := stampRule("r", "1") + "  match: object.spec.size > 100\n"
	report, text := planOf(t, h, 1, edit, "--max-deletes=3")
	report.expect(t, "delete ConfigMap/r-a", "delete ConfigMap/r-b", "delete ConfigMap/r-c", "delete ConfigMap/r-d")
	text.Prints("1 rule would be Held.")
	planOf(t, h, 0, heldApproved(edit, report.Rules[0].Revision), "--max-deletes=3")
	engine.WriteRule(edit)
	if status := engine.AwaitState("r", "Held"); status.Message != report.Rules[0].Message {
		t.Errorf("the engine says %q, and the plan said %q", status.Message, report.Rules[0].Message)
	}
	engine.Stop()

	renamed, _ := planOf(t, h, 0, strings.Replace(stampRule("r", "1"), "name: r\n", "name: s\n", 1)+"  formerly: r\n")
	renamed.expect(t, "update ConfigMap/r-a", "update ConfigMap/r-b", "update ConfigMap/r-c", "update ConfigMap/r-d")
	other, _ := planOf(t, h, 0, stampRule("s", "1"))
	if len(other.Rules) != 2 || other.Rules[1].Edit != "absent" || other.Summary["removed"] != 0 {
		t.Errorf("a rule from another source is not removed: %+v", other)
	}
	engine.RemoveFile("r.yaml")
	engine.WriteRule(stampRule("s", "1"))
	planReadOnly(t, h, "plan", engine.Rules).OK().
		Prints("rule r: removed", "deletes nothing", "0 to delete", "1 rule would be removed.")
}

func TestPlanShowsFinalizingAndWhatIsAtRisk(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", "spec: {size: 1}")
	good := lossesRule("", "finalizer: {}")
	report, _ := planOf(t, h, 0, good)
	report.expect(t, "update Widget/a metadata.finalizers:<nil>>[r."+h.Instance+".windvane.dev/finalizer]",
		"create ConfigMap/r-a")
	report, confined := planOf(t, h, 1, good, "--namespaces", h.NewNamespace("other"))
	confined.Prints("outside the instance's --namespaces")
	report.expect(t)
	engine := h.Run(good)
	h.Await("ConfigMap/r-a", "")
	engine.Stop()

	report, _ = planOf(t, h, 0, good+"  match: 'false'\n")
	report.expect(t, "delete ConfigMap/r-a", "finalize Widget/a")
	h.Put("ConfigMap/gate", "data: {}")
	report, text := planOf(t, h, 0, lossesRule("when: 'false'", "finalizer: {}"))
	report.expect(t, "at risk ConfigMap/r-a")
	text.Prints("its action has changed", "1 at risk, 1 waiting.")
}

const planSecretive = `
related:
  login: {apiVersion: v1, kind: Secret, name: login}
vars:
  whole:
    pin: ${secret(related.login, "pin")}
actions:
  - name: copy
    apply: {apiVersion: v1, kind: Secret, metadata: {name: copy}, data: "${related.login.data}"}
  - name: pins
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: pins}, data: "${vars.whole}"}
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: config}
      data:
        open: visible
        url: db://app:${secret(related.login, "password")}@db
        loud: ${upper(secret(related.login, "password"))}
  - wait: secret(related.login, "password") == "never"
`

func TestPlanAndExplainShowNoSecretValue(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := harness.WidgetRule("r", planSecretive)
	check := func(rule string, texts ...string) {
		t.Helper()
		path := h.WriteFile("planned.yaml", rule)
		for _, args := range [][]string{{"plan", path}, {"explain", "widget/a", "--rules", path}} {
			for _, format := range []string{"text", "json"} {
				result := planReadOnly(t, h, append(args, "-o", format)...).OK().Prints("(redacted)").Prints(texts...)
				for _, value := range []string{"first-pass", "FIRST-PASS", "second-pass", "SECOND-PASS", "x#1", "y#2"} {
					encoded := base64.StdEncoding.EncodeToString([]byte(value))
					if strings.Contains(result.String(), value) || strings.Contains(result.String(), encoded) {
						t.Errorf("%s shows in:\n%s", value, result)
					}
				}
			}
		}
	}
	h.Put("Secret/login", `stringData: {password: first-pass, pin: "x#1"}`)
	h.Widget("a", "spec: {size: 1}")
	check(rule, "visible", "password")
	engine := h.Run(rule)
	h.Await("ConfigMap/config", "")
	engine.Stop()

	// The old values are no longer in any Secret, and the second rule reads no Secret. Both plans must still redact
	// them.
	h.Put("Secret/login", `stringData: {password: second-pass, pin: "y#2"}`)
	check(rule, "data.url", "data.pin")
	check(harness.WidgetRule("r", `
actions:
  - name: config
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {open: other}}`), "data.url", "visible")
}

func TestPlanSendsNothingAndShowsWhatIsUnknown(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	h.Widget("a", "spec: {size: 1}")
	report, text := planOf(t, h, 0, harness.WidgetRule("r", `
actions:
  - name: record
    http: {method: POST, url: "`+endpoint.URL+`/records", key: one, save: response.json.id}
  - name: config
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {id: "${actions.record}"}}
  - name: last
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: last}}
`))
	report.expect(t, "send Widget/a")
	text.Prints("Unknown: config", "actions.record is unknown", "not reached: last", "1 to send, 1 unknown.")
	if calls := endpoint.Calls(); len(calls) > 0 {
		t.Errorf("the plan sent %v", calls)
	}

	report, text = planOf(t, h, 0, harness.Rule("r", `
watch: {apiVersion: $GROUP/v1, kind: Thing}
define:
  spec: {type: object, properties: {size: {type: integer}}}
actions: [{log: hello}]
`))
	report.expect(t, "create CustomResourceDefinition/things."+h.Group)
	text.Prints("unknown until the CRD of Thing is made")

	_, text = planOf(t, h, 1,
		harness.Rule("r", "watch: {apiVersion: $GROUP/v1, kind: Missing}\nactions: [{log: hello}]"))
	text.Prints("Waiting", "1 rule could not be tried.")
	invalid := h.WriteFile("bad.yaml",
		harness.Rule("r", "watch: {apiVersion: apps/v1, kind: Deployment}\nactions: [{log: '${object.spec.replcas}'}]"))
	h.Windvane("plan", invalid).Exits(1).Prints("bad.yaml:", "replicas")
}

func TestPlanOfAnEditedDefinition(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := harness.Rule("r", `
watch: {apiVersion: $GROUP/v1, kind: Thing}
define:
  spec: {type: object, properties: {size: {type: integer}}}
actions: [{log: hello}]
`)
	h.Run(rule).Stop()
	report, _ := planOf(t, h, 0, rule)
	report.expect(t)
	report, _ = planOf(t, h, 0, strings.Replace(rule, "{size:", "{colour: {type: string}, size:", 1))
	report.expect(t,
		"update CustomResourceDefinition/things."+h.Group+
			" spec.versions[name=v1].schema.openAPIV3Schema.properties.spec.properties.colour:<nil>>map[type:string]")
	_, text := planOf(t, h, 1, strings.Replace(rule, "integer", "string", 1))
	text.Prints("Invalid", "size")
}

func TestPlanListsWhereItWouldReadMany(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const count = 150
	for i := range count {
		h.Widget(fmt.Sprintf("w%03d", i), "spec: {size: 1}")
	}
	h.Put("ConfigMap/r-w149", "data: {whose: theirs}")
	expect := func(stamp, summary string) {
		t.Helper()
		requests := h.During(func() {
			h.Windvane("plan", h.WriteFile("planned.yaml", stampRule("r", stamp)), "-n", "$NS", "--instance",
				"$INSTANCE").OK().Prints(summary)
		})
		if gets := requests.Resource("configmaps", "widgets").Verb("get"); len(gets) > count/3 {
			t.Errorf("want a list in place of %d reads", len(gets))
		}
	}
	expect("1", "149 to create, 0 to change, 0 to delete, 1 failing.")
	engine := h.Run(stampRule("r", "1"))
	flowAwaitChildren(h, count-1)
	engine.Stop()
	expect("2", "0 to create, 149 to change, 0 to delete, 1 failing.")
}

func TestPlanOfAGroupWhoseWhenReadsWhatTheServerFillsIn(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", "spec: {size: 1}")
	rule := func(when string) string {
		return harness.WidgetRule("r", `
actions:
  - {name: service, apply: {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}]}}}
  - name: outer
    when: `+when+`
    actions:
      - name: inner
        actions: [{name: config, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}]`)
	}
	report, text := planOf(t, h, 0, rule("actions.service.spec.ports[0].targetPort + 1 > 0"))
	report.expect(t, "create Service/a")
	text.Prints("Unknown: ", "outer.when", "the server may fill that in")

	// No child can mend a when that reads none.
	_, text = planOf(t, h, 0, rule("object.spec.missing + 1 > 0"))
	text.Prints("Failed: ", "outer.when")
}
