package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"windvane.dev/windvane/test/harness"
)

// expectNot asserts that none of some texts is in the output of a command.
func expectNot(t *testing.T, result harness.Result, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(result.Stdout+result.Stderr, text) {
			t.Errorf("want no %q in the output: %v", text, result)
		}
	}
}

var planFleet = `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: [$NS-dev, $NS-prod]}
rollout:
  steps: [{selector: env=dev, pause: 30m}, {percent: 75, pause: manual}]
  maxUnready: 2
actions:` + harness.DeploymentAction("deployment",
	`{name: "${object.metadata.name}", image: "old.example/${object.spec.image}"}`)

func TestPlanOfOneEditOverManyObjectsIsShort(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	for _, env := range []string{"dev", "prod"} {
		namespace := h.NewNamespace(env)
		for i := range 8 {
			h.Widget(fmt.Sprintf("%s/app-%d", namespace, i),
				fmt.Sprintf("{metadata: {labels: {env: %s}}, spec: {image: 'app-%d:%[1]s'}}", env, i))
		}
	}
	rule := harness.Rule("apps", planFleet)
	_, first := planOf(t, h, 0, rule)
	first.Prints("+ create 16 objects (deployment)", "and 11 more", "the new value of spec.selector.matchLabels.app")
	expectNot(t, first, "rollout")
	engine := h.Run(rule)
	engine.AwaitStatus("apps", func(status harness.RuleStatus) bool { return status.Children == 16 })
	engine.Stop()

	edit := strings.Replace(rule, "old.example", "new.example", 1)
	report, text := planOf(t, h, 0, edit)
	text.Prints("~ update 16 objects (deployment)",
		`+ spec.template.spec.containers[name=app-0].image: "new.example/app-0:dev"`,
		"Others differ in the old value of", "at most 2 unhealthy at once",
		"1. env=dev: 8 objects, 8 with changes, then pause 30m",
		"2. 75%: 4 objects, 4 with changes, then wait", "3. the rest: 4 objects", "16 to change")
	if lines := strings.Count(text.Stdout, "\n"); lines > 16 || len(report.Rules[0].Changes) != 16 {
		t.Errorf("want fewer lines than objects, and every change in the JSON: %d lines, %+v", lines, report)
	}
	planReadOnly(t, h, "plan", "planned.yaml", "--all").OK().Prints("new.example/app-7:prod")

	// A setting applies at once.
	_, text = planOf(t, h, 0, strings.Replace(rule, "maxUnready: 2", "maxUnready: 3", 1))
	expectNot(t, text, "rollout")
}

func TestPlanAsMarkdownFitsACommentAndKeepsTextAsText(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("Secret/login", "stringData: {password: first-pass}")
	const markup = "```\n# @everyone <img src=x>\n   ```\n"
	h.Widget("a", fmt.Sprintf("spec: {text: %q}", markup))
	h.WriteFile("rule.yaml", harness.WidgetRule("r", `
related:
  login: {apiVersion: v1, kind: Secret, name: login}
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: config}
      data: {password: "${secret(related.login, 'password')}", text: "${object.spec.text}"}
  - wait: "false"
    message: ${take(split(object.spec.text, "\n"), 3) | join("\n")}
`))
	comment := func() harness.Result {
		result := planReadOnly(t, h, "plan", "rule.yaml", "-o", "markdown").OK().Prints("**Plan: 1 to create", "(redacted)")
		expectNot(t, result, "first-pass")
		// CommonMark ends a code block at backticks that follow at most three spaces.
		lines := strings.Split(result.Stdout, "\n")
		var fences []int
		for i, line := range lines {
			if text := strings.TrimLeft(line, " "); strings.HasPrefix(text, "```") && len(line)-len(text) < 4 {
				fences = append(fences, i)
			}
		}
		if len(fences) != 2 || strings.Contains(strings.Join(slices.Delete(lines, fences[0], fences[1]), ""), "@everyone") {
			t.Errorf("want all of the user's text in one code block: %v", result)
		}
		return result
	}
	whole := comment().Prints("\n+     create ConfigMap", "@everyone")
	expectNot(t, whole, "Cut to fit")
	t.Log(whole)

	h.Widget("a", fmt.Sprintf("spec: {text: %q}", markup+strings.Repeat("é", 70000)+strings.Repeat("\na line", 9000)))
	cut := comment().Prints("Cut to fit a comment: ", "lines of diffs, the end of 1 long line.", "Waiting")
	if len(cut.Stdout) > 65536 || !utf8.ValidString(cut.Stdout) {
		t.Errorf("the comment has %d bytes, or a broken character", len(cut.Stdout))
	}
}

const planTenants = `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS, selector: managed}
related:
  list: {apiVersion: v1, kind: ConfigMap, name: list}
actions:
  - name: accounts
    forEach: 'filter(keys(related.list.data), hasPrefix(#, "tenant-") && # not in (object.spec.except ?? []))'
    apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: "${object.metadata.name}-${item}"}}
`

func TestPlanWithShowsWhatTheDeleteGuardThenHolds(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	list := func(data string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: list}, data: {" + data + "}}"
	}
	widget := func(name, labels, spec string) string {
		return fmt.Sprintf(
			"---\n{apiVersion: test.example/v1, kind: Widget, metadata: {name: %s, labels: {%s}}, spec: {%s}}\n",
			name, labels, spec)
	}
	h.Apply(list("tenant-1: a, tenant-2: a, tenant-3: a"))
	h.Patch("ConfigMap/list", "data: {theirs: stays}")
	h.Apply(widget("a", "managed: x", "") + widget("b", "managed: x", ""))
	rule := harness.Rule("r", planTenants)
	engine := h.NewEngine(rule)
	engine.Flags = []string{"--max-deletes=2"}
	engine.Start()
	engine.AwaitStatus("r", func(status harness.RuleStatus) bool { return status.Children == 6 })
	engine.Stop()
	with := func(code int, manifests string) (planReport, harness.Result) {
		t.Helper()
		return planOf(t, h, code, rule, "--with", h.WriteFile("with.yaml", manifests))
	}

	report, text := with(0, list("tenant-1: a, tenant-2: a, tenant-3: a"))
	report.expect(t)
	text.Prints("With 1 unchanged object: ConfigMap")
	report, _ = with(0, list("tenant-1: a, tenant-2: a"))
	report.expect(t, "delete ServiceAccount/a-tenant-3", "delete ServiceAccount/b-tenant-3")

	// What an edit of a spec asks for is never held. What follows from a label is.
	_, text = with(0, widget("a", "managed: x", "except: [tenant-1, tenant-2, tenant-3]")+widget("c", "managed: x", ""))
	text.Prints("With 1 new object: Widget", "With 1 changed object: Widget", "3 to create, 0 to change, 3 to delete.")
	// Nor does it count against an edit of the rule that comes with it.
	planOf(t, h, 0, rule+"  match: object.spec != nil\n", "--with", "with.yaml")
	_, text = with(1, widget("a", "", ""))
	text.Prints("Held: a change of the labels that watch selects by")

	typo := list("tennant-1: a, tennant-2: a, tenant-3: a")
	report, text = with(1, typo)
	text.Prints("- delete 4 objects (accounts): held by the delete guard", "1 rule would be Held.")
	engine.Start()
	h.Settle()
	h.Apply(typo)
	if held := engine.AwaitState("r", "Held"); held.Message != report.Rules[0].Message {
		t.Errorf("the engine says %q, and the plan said %q", held.Message, report.Rules[0].Message)
	}
	engine.Stop()
	_, text = planOf(t, h, 0, rule)
	text.Prints("- delete 4 objects (accounts): held by the delete guard")
}

func TestPlanWithTakesDefaultsAndNamesWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rule := harness.Rule("r", `
watch: {apiVersion: $GROUP/v1, kind: Thing, namespace: $NS}
define:
  spec: {type: object, properties: {size: {type: integer, default: 7}}}
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}"}
      data: {spec: "${toJSON(object.spec)}"}
`)
	thing := func(name, spec string) string {
		return h.WriteFile(name+".yaml", "apiVersion: $GROUP/v1\nkind: Thing\nmetadata: {name: "+name+"}\nspec: "+spec+"\n")
	}
	other := h.WriteFile("other.yaml", "{apiVersion: v1, kind: Service, metadata: {name: web}}")

	// The kind does not exist yet.
	report, text := planOf(t, h, 0, rule, "--with", thing("a", "{}"), other)
	report.expect(t, "create CustomResourceDefinition/things."+h.Group, "create ConfigMap/a", "status Thing/a")
	text.Prints("With 1 new object", "no rule watches or looks up that kind: Service web (")
	text.Prints(`spec: "{\"size\":7}"`)

	engine := h.Run(rule)
	h.AwaitKind("Thing")
	h.Put("Thing/a", "spec: {size: 1}")
	h.AwaitResult("Thing/a", "Reconciled")
	engine.Stop()
	report, _ = planOf(t, h, 0, rule, "--with", thing("a", "{}"))
	report.expect(t, `update ConfigMap/a data.spec:{"size":1}>{"size":7}`, "status Thing/a")
	// A new default reaches the stored objects too.
	_, text = planOf(t, h, 0, strings.Replace(rule, "{size:", "{colour: {type: string, default: teal}, size:", 1))
	text.Prints(`+ data.spec: "{\"colour\":\"teal\",\"size\":1}"`)

	report, text = planOf(t, h, 0, rule, thing("b", "{}"))
	report.expect(t)
	text.Prints("Not used, as only --with takes a manifest as applied: Thing b (", "b.yaml:1")

	run := func(args ...string) harness.Result {
		return h.Windvane(append([]string{"plan", "-n", "$NS", "planned.yaml", "--with"}, args...)...).Exits(1)
	}
	run(thing("c", "{sise: 1}")).Prints("c.yaml:4:", "Thing has no field spec.sise")
	run("b.yaml", h.WriteFile("again.yaml", h.ReadFile(thing("b", "{}")))).Prints("again.yaml:3:", "is also at b.yaml")
	run(h.WriteFile("second.yaml", stampRule("s", "1"))).Prints("name this file before --with")
}

func TestPlanWithANamespaceThatIsNewlySelected(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget(h.NewNamespace("team")+"/a", "spec: {size: 1}")
	rule := strings.Replace(stampRule("r", "1"), "namespace: $NS", "namespaceSelector: owner=$NS", 1)
	report, _ := planOf(t, h, 0, rule)
	report.expect(t)
	report, _ = planOf(t, h, 0, rule, "--with",
		h.WriteFile("team.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-team, labels: {owner: $NS}}}"))
	report.expect(t, "create ConfigMap/r-a")
}
