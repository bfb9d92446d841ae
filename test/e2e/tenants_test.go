package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// tenantRule returns a tenant's rule for the Widget that has the rule's name.
func tenantRule(namespace, name, spec string) string {
	return harness.RuleIn(namespace, name,
		"serviceAccount: default\nwatch: {apiVersion: test.example/v1, kind: Widget, name: "+name+"}"+harness.Ready+spec)
}

// startWithTenants starts an engine that serves the namespaces $NS-a and $NS-b.
func startWithTenants(h *harness.Test, flags ...string) *harness.Engine {
	h.NewTenant("a")
	h.NewTenant("b")
	h.AwaitRBAC()
	engine := h.NewEngine().ServeObjects(flags...)
	engine.Start()
	return engine
}

func TestTenantsShareNoNameWithEachOtherOrThePlatform(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := startWithTenants(h)
	const spec = "finalizer: {}" + copySize + "  - event: {reason: Seen, message: hello}\n"
	h.Apply(tenantRule("$NS-a", "web", spec) + tenantRule("$NS-b", "web", spec) +
		harness.Rule("web", "watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS-a}\nfinalizer: {}"))
	h.Widget("$NS-a/web", `spec: {size: 1}`)
	h.Widget("$NS-b/web", `spec: {size: 2}`)
	h.AwaitFinalizers("Widget/$NS-a/web", 2)
	h.Await("Widget/$NS-b/web", `metadata: {finalizers: [web.$NS-b.$INSTANCE.windvane.dev/tenant-finalizer]}`)
	h.Await("ConfigMap/$NS-a/web", `{data: {size: "1"}, metadata: {managedFields: [{manager: windvane/$INSTANCE@$NS-a}]}}`)
	ofB := h.Await("ConfigMap/$NS-b/web", `data: {size: "2"}`)
	h.Await("Rule/$NS-a/web", `status: {state: Running, objects: 1, children: 1}`)
	engine.AwaitState(h.Expand("$NS-b/web"), "Running")
	h.AwaitRequests(1, func(all controlplane.Requests) controlplane.Requests {
		return all.Resource("events").Where(func(r controlplane.Request) bool { return r.Namespace == h.Expand("$NS-b") })
	})

	// Apart from the Rule objects, nothing in a tenant's namespace is read or written by the engine as itself.
	if asEngine := h.Requests().Except("rules/status").Where(func(r controlplane.Request) bool {
		return r.Namespace == h.Expand("$NS-b") && r.As != h.Expand("system:serviceaccount:$NS-b:default")
	}); len(asEngine) > 0 {
		t.Errorf("these were not made as the tenant's account: %v", asEngine)
	}

	// A former name is one of the same tenant, so it takes over that rule's child and stops no other rule.
	ofA := h.Get("ConfigMap/$NS-a/web")
	h.Delete("Rule/$NS-a/web")
	h.Apply(strings.Replace(tenantRule("$NS-a", "site", "formerly: web\n"+spec), "name: site}", "name: web}", 1))
	h.Await("Rule/$NS-a/site", `status: {state: Running, children: 1}`)
	engine.AwaitState(h.Expand("$NS-a/web"), "")
	h.AwaitObjectState("Rule/web", "Running")
	h.AwaitObjectState("Rule/$NS-b/web", "Running")
	h.ExpectKept(ofA)
	h.ExpectUntouched(ofB)

	// A tenant cannot have a child that the platform has made.
	h.Apply(harness.Rule("first", "watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS-a, name: taken}"+
		copySize))
	h.Widget("$NS-a/taken", `spec: {size: 1}`)
	taken := h.Await("ConfigMap/$NS-a/taken", "")
	h.Apply(tenantRule("$NS-a", "taken", copySize+"    adopt: true\n"))
	h.AwaitResult("Widget/$NS-a/taken", "Conflict")
	h.ExpectUntouched(taken)
}

func TestTenantRuleThatOverstepsInItsTextIsInvalid(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	allowed, other := h.NewEndpoint(), h.NewEndpoint()
	startWithTenants(h, "--tenant-hosts", allowed.Host, "--tenant-max-rules", "50")
	const (
		account = "serviceAccount: default\n"
		widgets = "watch: {apiVersion: test.example/v1, kind: Widget"
		base    = account + widgets + "}\n"
		lookUp  = base + "related: {r: {apiVersion: v1, "
		child   = base + "actions: [{name: c, apply: {apiVersion: v1, "
		outside = "works only in namespace $NS-a"
	)
	cases := []struct{ spec, field, text string }{
		{widgets + "}", "spec", "must name a serviceAccount"},
		{"serviceAccount: $NS-b/default\n" + widgets + "}", "spec.serviceAccount", "of namespace $NS-a"},
		{account + widgets + ", namespace: $NS-b}", "spec.watch.namespace", outside},
		{account + widgets + ", namespace: [$NS-a, $NS-b]}", "spec.watch.namespace", outside},
		{account + widgets + `, namespace: "*"}`, "spec.watch.namespace", outside},
		{account + widgets + ", namespaceSelector: a=b}", "spec.watch.namespaceSelector", outside},
		{account + "watch: [{apiVersion: v1, kind: Namespace}]", "spec.watch[0].kind", outside},
		{lookUp + "kind: Secret, namespace: $NS}}", "spec.related.r.namespace", outside},
		{lookUp + `kind: Secret, namespace: "*"}}`, "spec.related.r.namespace", outside},
		{lookUp + "kind: Secret, namespaceSelector: a=b}}", "spec.related.r.namespaceSelector", outside},
		{lookUp + "kind: Node}}", "spec.related.r.kind", outside},
		{lookUp + "kind: Secret, cluster: spoke}}", "spec.related.r.cluster", "another cluster"},
		{child + "kind: Secret, metadata: {name: x, namespace: $NS-b}}}]", "spec.actions[0].apply.metadata.namespace",
			outside},
		{child + "kind: Namespace, metadata: {name: x}}}]", "spec.actions[0].apply.kind", outside},
		{child + "kind: Secret, metadata: {name: x}}, cluster: {namespace: $NS-a, name: k}}]", "spec.actions[0].cluster",
			"another cluster"},
		{account + "watch: {apiVersion: $GROUP/v1, kind: Own}\ndefine: {}", "spec.define", "cannot have define"},
		{base + "finalizer: {name: web.$INSTANCE.windvane.dev/finalizer}", "spec.finalizer.name", "cannot choose"},
		{base + "formerly: $NS-b/web", "spec.formerly", "a rule's name"},
		{base + "flow: {shares: 1000}", "spec.flow.shares", "at most 30"},
		{base + "hooks: {added: [{name: h, http: {url: " + other.URL + "}}]}", "spec.hooks.added[0]", "--tenant-hosts"},
		{base + "vars: {big: " + strings.Repeat("x", 70<<10) + "}", "", "limit of 32 KiB"},
		{base + "vars: {big: " + strings.Repeat("x", 40<<10) + "}", "spec", "limit of 32 KiB"},
	}
	for i, c := range cases {
		h.Apply(harness.RuleIn("$NS-a", fmt.Sprint("r", i), c.spec))
	}
	for i, c := range cases {
		h.AwaitObjectState(fmt.Sprint("Rule/$NS-a/r", i), "Invalid", fmt.Sprintf("rule/$NS-a/r%d: %s", i, c.field), c.text)
	}

	// The API server keeps a key that differs from metadata only by case.
	h.Apply(harness.RuleIn("$NS-a", "disguised", base) + "Metadata: {namespace: $NS}\nmetadatA: {namespace: $NS}")
	h.AwaitObjectState("Rule/$NS-a/disguised", "Invalid", "rule/$NS-a/disguised")
}

func TestTenantRuleIsConfinedWhateverItsAccountMayDo(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("ClusterRoleBinding/$NS", `
roleRef: {kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: default, namespace: $NS-a}]`)
	engine := startWithTenants(h)
	const manifest = `
actions:
  - name: child
    kinds: any
    anyNamespace: true
    apply: ${object.spec.manifest}`
	h.Apply(tenantRule("$NS-a", "manifest", manifest) + tenantRule("$NS-a", "ledger", `
related:
  found: {apiVersion: v1, kind: Secret, namespace: "${object.spec.from}"}
actions:
  - delete: related.found`) + tenantRule("$NS-a", "global", `
related:
  all: {apiVersion: test.example/v1, kind: ClusterWidget}`) +
		harness.RuleIn("$NS-a", "watcher",
			"serviceAccount: default\nwatch: {apiVersion: test.example/v1, kind: ClusterWidget}"))
	const outside = "a tenant rule works only in namespace $NS-a"
	h.AwaitObjectState("Rule/$NS-a/global", "Forbidden", outside)
	h.AwaitObjectState("Rule/$NS-a/watcher", "Forbidden", outside)
	h.Attempt("$NS-a/ledger", "from: $NS", "Failed", outside)
	h.Attempt("$NS-a/ledger", "from: [$NS-a, $NS-b]", "Failed", outside)
	h.Reconcile("$NS-a/ledger", "from: $NS-a")

	overstep := func() {
		t.Helper()
		for _, child := range []string{
			"{apiVersion: v1, kind: Secret, metadata: {name: windvane.$INSTANCE, namespace: $NS}}",
			"{apiVersion: test.example/v1, kind: ClusterWidget, metadata: {name: $NS}}",
			"{apiVersion: v1, kind: Namespace, metadata: {name: $NS-a}}",
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: x, namespace: $NS-b}}",
		} {
			generation := h.Widget("$NS-a/manifest", "spec: {manifest: "+child+"}").GetGeneration()
			h.Await("Widget/$NS-a/manifest",
				fmt.Sprintf(`status: {conditions: [{status: "False", observedGeneration: %d}]}`, generation))
			got := h.Field("Widget/$NS-a/manifest", "status.conditions[0].message")
			if !strings.Contains(got, h.Expand(outside)) {
				t.Errorf("%s: got %q", child, got)
			}
		}
	}
	overstep()

	// The last good revision comes from the ledger after a restart, and is still a tenant rule.
	h.Apply(tenantRule("$NS-a", "manifest", "evry: 1h"+manifest))
	h.AwaitObjectState("Rule/$NS-a/manifest", "Invalid")
	engine.Restart()
	overstep()
	h.Reconcile("$NS-a/manifest", "manifest: {metadata: {namespace: $NS-a}}")
	h.Await("ConfigMap/$NS-a/x", "")

	if left := h.Requests().Where(func(r controlplane.Request) bool {
		return r.As != "" && r.Namespace != h.Expand("$NS-a") && r.Resource != "selfsubjectaccessreviews"
	}); len(left) > 0 {
		t.Errorf("these requests left the tenant's namespace: %v", left)
	}
}

func TestTenantRuleCallsOnlyTheAllowedHosts(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	allowed, other := h.NewEndpoint(), h.NewEndpoint()
	startWithTenants(h, "--tenant-hosts", allowed.Host)
	h.Apply(tenantRule("$NS-a", "caller", `
actions:
  - name: call
    http:
      url: ${object.spec.url}
      allowedHosts: [127.0.0.1]
      headers: ${object.spec.headers}`))
	h.Attempt("$NS-a/caller", "url: "+other.URL, "Failed", other.Host+" is not in the instance's --tenant-hosts")
	h.Attempt("$NS-a/caller", "url: "+allowed.URL+", headers: {host: inner.test}", "Failed", "header Host")
	h.Reconcile("$NS-a/caller", "url: "+allowed.URL+"/ok, headers: null")
	allowed.ExpectCalls("GET /ok")

	allowed.Handle(func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other.URL, http.StatusFound) })
	h.Attempt("$NS-a/caller", "url: "+allowed.URL+"/moved", "Failed", "refused a redirect")
	other.ExpectCalls()
}

func TestTenantCannotStarveOthers(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	slow := h.NewEndpoint()
	release := slow.Hold()
	engine := startWithTenants(h, "--tenant-hosts", slow.Host, "--workers", "8", "--tenant-max-rules", "4")

	// However many rules and objects a tenant has, it gets a quarter of the workers.
	for i := range 4 {
		h.Widget(fmt.Sprint("$NS-a/w", i), "")
		h.Apply(harness.RuleIn("$NS-a", fmt.Sprint("r", i), `
serviceAccount: default
watch: {apiVersion: test.example/v1, kind: Widget}
actions: [{name: call, http: {url: `+slow.URL+`, timeout: 10m}}]`))
		h.AwaitObjectState(fmt.Sprint("Rule/$NS-a/r", i), "Running")
	}
	slow.AwaitCalls(2)
	h.Apply(tenantRule("$NS-b", "steps", `
actions: [{log: "${string(sum(map(1..object.spec.count, sum(1..object.spec.count))))}"}]`))
	h.Reconcile("$NS-b/steps", "count: 3")
	if calls := slow.Calls(); len(calls) != 2 {
		t.Errorf("the tenant has %d passes in flight, want 2", len(calls))
	}
	release()
	slow.AwaitCalls(16)

	h.Attempt("$NS-b/steps", "count: 100000", "Failed", "the limit")
	h.Apply(tenantRule("$NS-b", "large", largeVars) + harness.RuleFor("large", largeVars))
	h.Attempt("$NS-b/large", "size: 10000000", "Failed", "more than 16 MiB")
	h.Reconcile("large", "size: 10000000")

	// A rule beyond the limit does not run, also if it has run before.
	h.Apply(tenantRule("$NS-a", "z", ""))
	h.AwaitObjectState("Rule/$NS-a/z", "Invalid", "may have 4 objects of kind Rule")
	engine.AwaitState(h.Expand("$NS-a/z"), "")
	h.Delete("Rule/$NS-a/r0")
	h.AwaitObjectState("Rule/$NS-a/z", "Running")
	h.Apply(tenantRule("$NS-a", "zz", ""))
	h.AwaitObjectState("Rule/$NS-a/zz", "Invalid")
	h.AwaitObjectState("Rule/$NS-b/steps", "Running")
	engine.Flags = append(engine.Flags, "--tenant-max-rules", "3")
	engine.Restart()
	h.AwaitObjectState("Rule/$NS-a/z", "Invalid", "may have 3")
	engine.AwaitState(h.Expand("$NS-a/z"), "Removed")
}

func TestTenantsWatchesHaveALimitOfMemory(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	startWithTenants(h)
	// Each of the tenant's accounts has a cache of its own, so twelve rules hold each ConfigMap twelve times.
	const accounts = 12
	h.Put("RoleBinding/$NS-a/all", `
roleRef: {kind: ClusterRole, name: cluster-admin}
subjects: [{kind: Group, name: "system:serviceaccounts:$NS-a"}]`)
	h.AwaitRBAC()
	const reads = `
related:
  all: {apiVersion: v1, kind: ConfigMap}
status: {size: "${sum(related.all, len(.data.text ?? ''))}"}`
	for i := range accounts {
		h.Apply(strings.Replace(tenantRule("$NS-a", fmt.Sprint("r", i), reads), "default", fmt.Sprint("a", i), 1))
		h.AwaitObjectState(fmt.Sprint("Rule/$NS-a/r", i), "Running")
	}
	overLimit := func() (count int) {
		for _, rule := range h.List("Rule/$NS-a", "") {
			if strings.Contains(objects.Field(rule, "status.message"), "more than 64 MiB of memory") {
				count++
			}
		}
		return count
	}
	for i := range 7 {
		h.Put(fmt.Sprint("ConfigMap/$NS-a/large", i), "data: {text: "+strings.Repeat("x", 1_000_000)+"}")
	}
	h.AwaitAtLeast("rules over the limit", 1, overLimit)
	h.Apply(tenantRule("$NS-b", "other", reads))
	h.Reconcile("$NS-b/other", "")

	for i := range 7 {
		h.Delete(fmt.Sprint("ConfigMap/$NS-a/large", i))
	}
	for i := range accounts {
		h.AwaitObjectState(fmt.Sprint("Rule/$NS-a/r", i), "Running")
	}
}

// largeVars holds two texts of the Widget's size at once.
const largeVars = `
vars:
  x: ${repeat("x", object.spec.size)}
  z: ${repeat("z", object.spec.size)}
actions: [{log: "${string(vars.x == vars.z)}"}]`

func TestEngineTakesOffATenantsFinalizerAndNothingElse(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	startWithTenants(h)
	h.NewTenant("c")
	h.AwaitRBAC()
	const stuck = "finalizer: {%sactions: [{wait: 'false'}]}" + copySize
	h.Apply(tenantRule("$NS-a", "w", fmt.Sprintf(stuck, "")) + tenantRule("$NS-b", "w", fmt.Sprintf(stuck, "")) +
		tenantRule("$NS-c", "w", fmt.Sprintf(stuck, "timeout: 1s, ")))
	for _, tenant := range []string{"a", "b", "c"} {
		h.Reconcile("$NS-"+tenant+"/w", "size: 1")
	}

	// One namespace is deleted, and another leaves the selector.
	h.Delete("Namespace/$NS-a")
	child := h.Get("ConfigMap/$NS-b/w")
	h.Patch("Namespace/$NS-b", `metadata: {labels: {tenant-of: null}}`)
	h.AwaitObjectState("Rule/$NS-b/w", "Removed", "--tenants")

	// In the third, the account loses its permissions before the finalizer times out.
	h.Patch("Widget/$NS-c/w", `[{op: add, path: /metadata/finalizers/-, value: example.com/other}]`)
	h.Delete("RoleBinding/$NS-c/rules")
	h.Put("Role/$NS-c/read", `rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}]`)
	h.Put("RoleBinding/$NS-c/read",
		"{roleRef: {kind: Role, name: read}, subjects: [{kind: ServiceAccount, name: default}]}")
	h.AwaitRBAC()
	annotations := h.Field("Widget/$NS-c/w", "metadata.annotations")
	h.Delete("Widget/$NS-c/w")
	released := h.Await("Widget/$NS-c/w", `metadata: {finalizers: [example.com/other]}`)
	if got := objects.Field(released, "metadata.annotations"); got != annotations || got == "" {
		t.Errorf("the annotations were %q, and are %q", annotations, got)
	}

	patient := h.Allowing(time.Minute) // A removed rule keeps its finalizers for 30 seconds.
	patient.AwaitFinalizers("Widget/$NS-b/w", 0)
	patient.AwaitGone("Widget/$NS-a/w")
	h.ExpectUntouched(child)
}

func TestTenantFinalizerNeedsAnEngineThatCouldTakeItOff(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewTenant("a")
	engine := h.NewEngine().ServeObjects()
	engine.User = h.ServiceAccount("engine")
	h.Grant("engine", `{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}`)
	grant := func(more string) {
		h.Put("ClusterRole/$NS", `
rules:
  - {apiGroups: [windvane.dev], resources: [rules, libraries], verbs: [get, list, watch]}
  - {apiGroups: [windvane.dev], resources: [rules/status, libraries/status], verbs: [patch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}`+more)
		h.Put("ClusterRoleBinding/$NS",
			"{roleRef: {kind: ClusterRole, name: $NS}, subjects: [{kind: ServiceAccount, name: engine, namespace: $NS}]}")
		h.AwaitRBAC()
	}
	grant("")
	engine.Start()
	h.Apply(tenantRule("$NS-a", "w", copySize))
	h.Reconcile("$NS-a/w", "size: 1")
	h.Apply(tenantRule("$NS-a", "w", "finalizer: {}"+copySize))
	h.AwaitObjectState("Rule/$NS-a/w", "Invalid", "spec.finalizer: the engine cannot get widgets.test.example")
	h.AwaitFinalizers("Widget/$NS-a/w", 0)

	// A suspended text is not checked, so the engine must not count on taking its finalizer off.
	h.Apply(tenantRule("$NS-a", "idle", "finalizer: {}\nsuspend: true"))
	h.AwaitObjectState("Rule/$NS-a/idle", "Suspended")
	engine.Windvane("release", "--rule", "$NS-a/idle", "--kubeconfig", engine.User.Kubeconfig).OK()

	grant("\n  - {apiGroups: [test.example], resources: [widgets], verbs: [get, list, patch]}")
	h.AwaitFinalizers("Widget/$NS-a/w", 1)
}

func TestATenantsWaitingEventsTakeNoRoomFromOthers(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	startWithTenants(h)
	proxy.Inject(harness.On(http.MethodPost, h.Expand("/$NS-a/events"), harness.Refuse(http.StatusForbidden)))
	const spec = `actions: [{forEach: 1..object.spec.events, event: {reason: Seen, message: "number ${item}"}}]`
	h.Apply(tenantRule("$NS-a", "w", spec) + tenantRule("$NS-b", "w", spec))
	h.Reconcile("$NS-a/w", "events: 100")
	h.Attempt("$NS-a/w", "events: 101", "Waiting", "too many Events")
	h.Reconcile("$NS-b/w", "events: 1")
	h.AwaitAtLeast("the other tenant's Event", 1, func() int { return len(h.List("Event/$NS-b", "")) })
}
