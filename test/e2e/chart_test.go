package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// chartRule keeps a child and a finalizer for each object of a kind of $GROUP.
func chartRule(name, kind, value string) string {
	return harness.Rule(name, `
watch: {apiVersion: $GROUP/v1, kind: `+kind+`}
define: {}
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: ${object.metadata.name}
      data: {value: `+value+`}
finalizer: {}
`)
}

// chartExpectReleased asserts that an object has no finalizer, gets none when it changes, and keeps its child.
func chartExpectReleased(h *harness.Test, ref string, child objects.Object) {
	h.Patch(ref, fmt.Sprintf(`metadata: {labels: {touched: "%d"}}`, time.Now().UnixNano()))
	h.Consistently(ref+" stays released", 2*time.Second, func() error {
		if held := h.Get(ref).GetFinalizers(); len(held) > 0 {
			return fmt.Errorf("it has %v", held)
		}
		return nil
	})
	h.ExpectKept(child)
}

func TestChartInstallUpgradeRollbackUninstall(t *testing.T) {
	t.Parallel()
	h := suite.Isolated(t, controlplane.Options{})
	r := newChartRelease(t, h, "wv", "ops")
	const flags = ` wv charts/windvane -n ops --create-namespace \
		-f <(windvane rbac r.yaml -o values) --set-file rules.r=r.yaml`

	h.WriteFile("r.yaml", chartRule("apples", "Apple", "one")+chartRule("pears", "Pear", "one"))
	if notes := r.helm("helm install" + flags); !strings.Contains(notes, "windvane status --instance wv -n ops") {
		t.Errorf("the notes do not say what to do next:\n%s", notes)
	}
	replicas := []*harness.Engine{r.startPod(), r.startPod()}
	engine := replicas[0]
	engine.AwaitState("apples", "Running")
	engine.AwaitState("pears", "Running")
	h.AwaitKind("Apple")
	h.AwaitKind("Pear")
	h.Put("Apple/a", `spec: {}`)
	h.Put("Pear/p", `spec: {}`)
	apple, pear := h.Await("ConfigMap/a", `data: {value: one}`), h.Await("ConfigMap/p", `data: {value: one}`)
	h.AwaitFinalizers("Pear/p", 1)
	h.Expect(r.ref("Deployment", ""), `{metadata: {generation: 1}, spec: {replicas: 2}}`)
	h.Expect(r.ref("PodDisruptionBudget", ""), `spec: {maxUnavailable: 1}`)
	const ofRelease = "app.kubernetes.io/instance=wv"
	for _, role := range append(h.List("ClusterRole", ofRelease), h.List("Role/*", ofRelease)...) {
		if granted := objects.Field(role, "rules"); strings.Contains(granted, "*") {
			t.Errorf("%s has a wildcard: %s", role.GetName(), granted)
		}
	}

	t.Log("an upgrade with a broken rule fails, and changes nothing")
	h.WriteFile("broken.yaml", harness.Rule("apples", `wacth: {}`)+
		harness.Rule("pods", "watch: {apiVersion: v1, kind: Pod}\nmatch: object.sepc != nil"))
	output, code := r.tryHelm(`helm upgrade wv charts/windvane -n ops --reuse-values --set-file rules.r=broken.yaml`)
	if code == 0 {
		t.Fatalf("the upgrade went through:\n%s", output)
	}
	r.jobs[0].Exits(1).Prints(`did you mean "watch"`, `did you mean "spec"`)
	h.AwaitFinalizers("Pear/p", 1)

	t.Log("an upgrade changes one rule, and drops the other with its permissions")
	h.WriteFile("r.yaml", chartRule("apples", "Apple", "two"))
	r.helm("helm upgrade" + flags)
	if granted := h.Field("ClusterRole/wv-windvane.ops.rules", "rules"); strings.Contains(granted, "pears") {
		t.Errorf("the permissions of the dropped rule stay: %s", granted)
	}
	h.Await("ConfigMap/a", fmt.Sprintf(`{metadata: {uid: %q}, data: {value: two}}`, apple.GetUID()))
	chartExpectReleased(h, "Pear/p", pear)
	if strings.Contains(r.jobs[0].Stdout, "Apple") {
		t.Errorf("the rule that stays lost a finalizer: %v", r.jobs[0])
	}
	engine.AwaitState("pears", "")

	t.Log("a rollback brings it back")
	r.helm("helm rollback wv 1 -n ops")
	h.Await("ConfigMap/a", `data: {value: one}`)
	engine.AwaitState("pears", "Running")
	h.AwaitFinalizers("Pear/p", 1)
	h.Expect(r.ref("Deployment", ""), `metadata: {generation: 1}`)
	for _, replica := range replicas {
		if !replica.Running() {
			t.Fatal("a replica ended")
		}
	}

	t.Log("an uninstall leaves the children and no finalizer, though the Pods outlive it")
	r.helm("helm uninstall wv -n ops")
	h.AwaitGone(r.ref("Deployment", ""))
	chartExpectReleased(h, "Apple/a", apple)
	chartExpectReleased(h, "Pear/p", pear)
	for _, replica := range replicas {
		replica.Kill()
	}

	t.Log("a new release of the same name carries on")
	h.Delete("Lease/ops/" + h.List("Lease/ops", "")[0].GetName())
	r.helm("helm install" + flags)
	r.startPod()
	h.Await("ConfigMap/a", fmt.Sprintf(`{metadata: {uid: %q}, data: {value: two}}`, apple.GetUID()))
	h.AwaitFinalizers("Apple/a", 1)
}

func TestChartRunsAFolderThroughValues(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	r := newChartRelease(t, h, "$INSTANCE", "$NS")
	h.NewKind("Apple")
	h.NewKind("Pear")
	rule := func(name, kind, value string) string {
		return strings.Replace(chartRule(name, kind, value), "  define: {}\n", "  use: [words]\n", 1)
	}
	h.WriteFile("rules/apples/rule.yaml", rule("apples", "Apple", `"${words.first}"`))
	h.WriteFile("rules/apples/rule.yml", "\ufeff"+strings.ReplaceAll(rule("pears", "Pear", "two"), "\n", "\r\n"))
	h.WriteFile("rules/our words.yaml",
		"{apiVersion: windvane.dev/v1alpha1, kind: Library, metadata: {name: words}, spec: {vars: {first: one}}}")
	h.WriteFile("rules/crds.yaml",
		objects.CRD(h.Group, "Apple", "Namespaced")+objects.CRD(h.Group, "Pear", "Namespaced"))
	const upgrade = `helm upgrade --install $INSTANCE charts/windvane -n $NS \
		-f <(windvane values rules -n $NS --namespaces $NS)`
	expectFiles := func(want ...string) {
		t.Helper()
		data, _ := h.Get(r.ref("ConfigMap", "-rules")).Object["data"].(map[string]any)
		if got := slices.Sorted(maps.Keys(data)); !slices.Equal(got, want) {
			t.Errorf("the release has the files %v, want %v", got, want)
		}
	}

	r.helm(upgrade)
	expectFiles("apples.rule-2.yaml", "apples.rule.yaml", "our-words.yaml")
	engine := r.startPod()
	h.Put("Apple/a", `spec: {}`)
	h.Put("Pear/p", `spec: {}`)
	h.Await("ConfigMap/a", `data: {value: one}`)
	h.Await("ConfigMap/p", `data: {value: two}`)
	r.helm("windvane status --wait --rules rules --instance $INSTANCE -n $NS")

	t.Log("a file that does not load, or that Helm cannot store, stops the upgrade")
	utf16 := "\xff\xfe" + strings.Join(strings.Split(h.Expand(rule("pears", "Pear", "two")), ""), "\x00") + "\x00"
	for text, message := range map[string]string{
		harness.Rule("pears", "wacth: {}"): `did you mean "watch"`,
		utf16:                              "save the file as UTF-8",
	} {
		h.Must(os.WriteFile(filepath.Join(h.Dir, "rules/apples/rule.yml"), []byte(text), 0o600))
		if output, code := r.tryHelm(upgrade); code == 0 || !strings.Contains(output, message) {
			t.Errorf("want a failure with %q, got the status %d and:\n%s", message, code, output)
		}
	}

	t.Log("a rule goes with its file")
	r.helm("rm rules/apples/rule.yml && " + upgrade)
	expectFiles("apples.rule.yaml", "our-words.yaml")
	engine.AwaitState("pears", "")
}

func TestChartConfinedNeedsOnlyRoles(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Patch("Namespace/$NS", `metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}`)
	shop, blog, outside := h.NewNamespace("shop"), h.NewNamespace("blog"), h.NewNamespace("outside")
	r := newChartRelease(t, h, "$INSTANCE", "$NS")
	h.WriteFile("r.yaml", strings.Replace(chartRule("apples", "Apple", "one"), "  define: {}\n", "", 1))
	h.WriteFile("crd.yaml", objects.CRD(h.Group, "Apple", "Namespaced"))
	h.NewKind("Apple")
	install := func(namespaces string) {
		r.helm(`helm upgrade --install $INSTANCE charts/windvane -n $NS --set-file rules.r=r.yaml \
			-f <(windvane rbac r.yaml crd.yaml -o values --namespaces ` + namespaces + `)`)
	}

	install(shop + "," + blog)
	for _, kind := range []string{"ClusterRole", "ClusterRoleBinding"} {
		h.AwaitNames(kind, "app.kubernetes.io/instance=$INSTANCE")
	}
	engine := r.startPod()
	engine.AwaitState("apples", "Running")
	for _, namespace := range []string{outside, shop, blog} {
		h.Put("Apple/"+namespace+"/a", `spec: {}`)
	}
	h.Await("ConfigMap/"+shop+"/a", "")
	child := h.Await("ConfigMap/"+blog+"/a", "")
	h.Expect("Apple/"+outside+"/a", `metadata: {finalizers: null}`)

	t.Log("an upgrade gives up a namespace")
	install(shop)
	chartExpectReleased(h, "Apple/"+blog+"/a", child)
	h.AwaitFinalizers("Apple/"+shop+"/a", 1)
	engine.Stop()
	r.startPod()
	h.Put("Apple/"+shop+"/b", `spec: {}`)
	child = h.Await("ConfigMap/"+shop+"/b", "")
	h.Delete("Apple/" + shop + "/a")
	h.AwaitGone("Apple/" + shop + "/a")

	r.helm("helm uninstall $INSTANCE -n $NS")
	chartExpectReleased(h, "Apple/"+shop+"/b", child)
	if h.Exists("ConfigMap/" + outside + "/a") {
		t.Error("the engine worked outside its namespaces")
	}
}

func TestChartPodIsRestricted(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Patch("Namespace/$NS", `metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}`)
	r := newChartRelease(t, h, "$INSTANCE", "$NS")

	r.helm(`helm install $INSTANCE charts/windvane -n $NS --set resources.limits.memory=1G`)
	pod, err := r.admit(h.Get(r.ref("Deployment", "")))
	h.Must(err)
	if limit := objects.Field(pod, `spec.containers[0].env[?(@.name=="GOMEMLIMIT")].value`); limit != "900000000" {
		t.Errorf("GOMEMLIMIT is %q under a limit of 1G", limit)
	}

	// The hook finds no ledger, as no engine has run.
	r.helm(`helm upgrade $INSTANCE charts/windvane -n $NS --set podSecurityContext.runAsNonRoot=true`)
	r.helm(`helm upgrade $INSTANCE charts/windvane -n $NS --no-hooks \
		--set securityContext.allowPrivilegeEscalation=true`)
	_, err = r.admit(h.Get(r.ref("Deployment", "")))
	if err == nil || !strings.Contains(err.Error(), "violates PodSecurity") {
		t.Errorf("the namespace does not enforce the standard: %v", err)
	}
}

func TestChartOptionalObjects(t *testing.T) {
	t.Parallel()
	h := suite.Isolated(t, controlplane.Options{NoControllers: true})
	h.Apply(objects.CRD("monitoring.coreos.com", "ServiceMonitor", "Namespaced") +
		objects.CRD("monitoring.coreos.com", "PrometheusRule", "Namespaced"))
	r := newChartRelease(t, h, "wv", "$NS")
	h.WriteFile("values.yaml", `
serviceMonitor: {enabled: true}
alerts: {enabled: true}
dashboard: {enabled: true}
flowControl: {enabled: true}
rules:
  stamp:
    watch: {apiVersion: v1, kind: Namespace, name: $NS}
    actions:
      - name: label
        patch:
          metadata:
            labels: {example.com/seen: "true"}
`)
	r.helm(`helm install wv charts/windvane -n $NS -f values.yaml \
		-f <(helm template wv charts/windvane -f values.yaml -s templates/rules.yaml | windvane rbac - -o values)`)
	engine := r.startPod()
	h.Await("Namespace/$NS", `metadata: {labels: {example.com/seen: "true"}}`)
	h.Expect(r.ref("ServiceMonitor", ""), `spec: {endpoints: [{port: http, path: /metrics}]}`)
	h.AwaitNames("FlowSchema", "app.kubernetes.io/instance=wv", "wv-windvane.$NS", "wv-windvane.$NS.leases")
	h.Expect("PriorityLevelConfiguration/wv-windvane.$NS", `spec: {limited: {nominalConcurrencyShares: 30}}`)

	t.Log("alerts and dashboard name only metrics that the engine has")
	queries := h.Field(r.ref("PrometheusRule", ""), "spec.groups[*].rules[*].expr") +
		h.Field(r.ref("ConfigMap", "-dashboard"), `data.windvane\.json`)
	named := regexp.MustCompile(`windvane_\w+`).FindAllString(queries, -1)
	if len(named) == 0 {
		t.Fatalf("no metric is named in %s", queries)
	}
	histogramPart := regexp.MustCompile(`_(bucket|sum|count)$`)
	h.Eventually("the metrics", func() error {
		served := engine.Metrics()
		for _, name := range named {
			if served[name] == nil && served[histogramPart.ReplaceAllString(name, "")] == nil {
				return fmt.Errorf("there is no %s", name)
			}
		}
		return nil
	})
}

func TestChartRefusesWrongValues(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	for value, message := range map[string]string{
		"replcas=3":                        "replcas",
		"rbac.rules[0].verbs={get}":        "apiGroups",
		"namespaces={Shop}":                "Shop",
		"rules.main=rules/site.yaml":       "--set-file rules.main=rules/site.yaml",
		"resources.limits.memory=one-gig":  "write it like 512Mi",
		"resources.limit.memory=1Gi":       "not allowed",
		"flowControl.matchingPrecedence=1": "matchingPrecedence",
		"libraries.main=lib.yaml":          "--set-file libraries.main=lib.yaml",
		`rules.a\.library=x,libraries.a=y`: "rules.a.library and libraries.a would both be",
		"tenants.selector=team":            "needs ruleObjects.enabled",
		"tenants.hosts={a b}":              "hosts",
		"extraArgs={--rule-objects}":       "use ruleObjects.enabled",
	} {
		h.Helm("template", "wv", h.Path("charts/windvane"), "--set", value).Exits(1).Prints(message)
	}
	h.Helm("lint", "--strict", h.Path("charts/windvane")).OK()
}

// With --reuse-values after the chart of 0.1.0, the values that were added since are missing.
func TestChartHasDefaultsForValuesThatAnOlderChartLacks(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	render := func(values string) string {
		return h.Helm("template", "wv", h.Path("charts/windvane"), "--set", values).OK().Stdout
	}
	const tenants = "ruleObjects.enabled=true,tenants.selector=team"
	for given, missing := range map[string]string{
		"replicas=1": "libraries=null,ruleObjects=null,tenants=null,rbac.keepDuringRollout=null",
		tenants:      "ruleObjects.crds=null,tenants.hosts=null,tenants.maxRules=null,tenants.finalizerResources=null",
	} {
		if got, want := render(given+","+missing), render(given); got != want {
			t.Errorf("with %s the chart renders\n%s\nand not\n%s", missing, got, want)
		}
	}
}

func TestChartPackageCarriesRuleTextUnchanged(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	r := newChartRelease(t, h, "$INSTANCE", "$NS")
	text := "# {{ .Values }} <no value> é\t\r\n" + harness.Rule("greet", `
watch: {apiVersion: v1, kind: ServiceAccount, namespace: $NS, name: default}
actions:
  - name: greeting
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: greeting}
      data: {text: "{{ hello }}"}
`)
	h.WriteFile("r.yaml", text)
	r.helm(`helm package charts/windvane --version 1.2.3 --app-version 1.2.3 &&
		helm install $INSTANCE windvane-1.2.3.tgz -n $NS \
			-f <(windvane rbac r.yaml -o values) --set-file rules.r=r.yaml`)
	if got := h.Field(r.ref("ConfigMap", "-rules"), `data.r\.yaml`); got != h.Expand(text) {
		t.Errorf("the rule arrived as %q", got)
	}
	h.Expect(r.ref("Deployment", ""), `spec: {template: {spec: {containers: [{image: "windvane:1.2.3"}]}}}`)
	r.startPod()
	h.Await("ConfigMap/greeting", `data: {text: "{{ hello }}"}`)
}

func TestChartRefusesTheValuesOfAFailedRBAC(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.WriteFile("r.yaml", harness.Rule("r", `watch: {apiVersion: unknown.example/v1, kind: Apple}`))
	output, code := newChartRelease(t, h, "wv", "$NS").
		tryHelm(`helm install wv charts/windvane -n $NS -f <(windvane rbac r.yaml -o values) --set-file rules.r=r.yaml`)
	if code == 0 || !strings.Contains(output, "the kind Apple") || !strings.Contains(output, "windvane-rbac-failed") {
		t.Errorf("exit status %d:\n%s", code, output)
	}
}

func TestChartUpgradeDropsAnActionWithItsPermissions(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	r := newChartRelease(t, h, "$INSTANCE", "$NS")
	const (
		upgrade = `helm upgrade --install $INSTANCE charts/windvane -n $NS \
			-f <(windvane rbac r.yaml --live -o values) --set-file rules.r=r.yaml`
		spec = "watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}\nfinalizer: {}\nactions:\n"
	)
	h.WriteFile("r.yaml",
		harness.Rule("r", spec+"- {name: old, apply: {apiVersion: v1, kind: LimitRange, metadata: {name: old}}}"))
	r.helm(upgrade)
	engine := r.startPod()
	h.Widget("a", "")
	h.Await("LimitRange/old", "")

	h.WriteFile("r.yaml",
		harness.Rule("r", spec+"- {name: new, apply: {apiVersion: v1, kind: ResourceQuota, metadata: {name: new}}}"))
	r.helm(upgrade)
	h.Await("ResourceQuota/new", "")
	engine.Stop()
	r.startPod().AwaitStatus("r", func(s harness.RuleStatus) bool {
		return s.State == "Running" && strings.Contains(s.Message, "limitranges")
	})
	h.Delete("Widget/a")
	h.AwaitGone("Widget/a")
	h.AwaitGone("ResourceQuota/new")
}

func TestChartFlowSchemasClassifyTheEnginesRequests(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Apply(h.Helm("template", "windvane", h.Path("charts/windvane"), "--set", "flowControl.enabled=true",
		"--show-only", "templates/flowcontrol.yaml").OK().Stdout)
	engine := h.ServiceAccount("windvane")
	flowAwaitClass(h, engine, "/apis/coordination.k8s.io/v1/namespaces/$NS/leases/any", "windvane.$NS.leases",
		"leader-election")
	flowAwaitClass(h, engine, "/api/v1/configmaps", "windvane.$NS", "windvane.$NS")
}
