//go:build upgrade

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"windvane.dev/windvane/test/objects"
)

// rulesWithObjects names the rules of the examples that make a pass for an object when they start.
var rulesWithObjects = []string{
	"blue-green", "crash-loop", "external-registration", "manifest-work", "migration", "namespace-bootstrap", "nodeset",
	"off-hours", "password", "reloader", "secret-mirror", "secret-reflects", "tenant-flowcontrol", "ttl", "webapp",
}

// populate gives each example some objects, and waits until its rule has done its work for them.
func (u *upgrade) populate() {
	u.t.Helper()
	byExample := map[string]func(){
		"blue-green": u.addRelease, "crash-loop": u.addPod, "event-hooks": u.addStock,
		"external-registration": u.addRegistration, "manifest-work": u.addWork, "migration": u.addBackend,
		"namespace-bootstrap": u.addTeam, "nodeset": u.addNodeSet, "off-hours": u.addSleeper, "password": u.addPassword,
		"reloader": u.addReloaded, "secret-mirror": u.addMirrors, "tenant-flowcontrol": u.addTier,
		"tenant-predicates": u.addTenant, "ttl": u.addExpiring, "warning-events": u.addWarning, "webapp": u.addWebApp,
	}
	if known := slices.Sorted(maps.Keys(byExample)); !slices.Equal(known, u.examples) {
		u.t.Fatalf("there are objects for %v, and the examples are %v", known, u.examples)
	}
	for _, kind := range []string{"Release", "Work", "Backend", "NodeSet", "Password", "WebApp"} {
		u.AwaitKind(kind)
	}
	u.RunDeployments()
	for _, example := range u.examples {
		byExample[example]()
	}
}

func (u *upgrade) addRelease() {
	u.Put("Release/blue", `spec: {image: "shop:1"}`)
	u.Await("Service/blue", "")
}

func (u *upgrade) addPod() {
	u.Patch("Namespace/$NS", `metadata: {labels: {example.com/evict-crash-loops: "true"}}`)
	owner := u.Put("ReplicaSet/crashing", podTemplate)
	u.Pod("crashing", fmt.Sprintf(
		"ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: crashing, controller: true, uid: %q}]",
		owner.GetUID()))
	u.SetStatus("Pod/crashing", "containerStatuses: [{name: a, restartCount: 5, state: {waiting: {}}}]")
}

// expectSent asserts that act causes exactly these requests, each as METHOD URI.
func (u *upgrade) expectSent(act func(), want ...string) {
	u.t.Helper()
	before := len(u.endpoint.Calls())
	act()
	u.endpoint.AwaitCalls(before + len(want))
	u.Settle()
	var got []string
	for _, call := range u.endpoint.Calls()[before:] {
		got = append(got, call.Method+" "+call.URI)
	}
	if !slices.Equal(got, want) {
		u.t.Errorf("got the requests %q, want %q", got, want)
	}
}

func (u *upgrade) addStock() {
	u.Put("Namespace/inventory", "")
	u.expectSent(func() { u.Put("ConfigMap/inventory/stock", `data: {apples: "3"}`) }, "POST /added")
}

func (u *upgrade) addRegistration() {
	u.Put("Namespace/dns-system", "")
	u.Put("Secret/dns-system/dns-account", "stringData: {token: first}")
	u.register("under-old")
}

// register makes a Service for external-registration, and changes the object of event-hooks.
func (u *upgrade) register(name string) {
	u.t.Helper()
	u.expectSent(func() {
		before := len(u.endpoint.Calls())
		u.Put("Service/"+name, `
metadata: {labels: {example.com/dns: "true"}}
spec: {type: LoadBalancer, ports: [{port: 80}]}`)
		u.SetStatus("Service/"+name, "loadBalancer: {ingress: [{ip: 192.0.2.1}]}")
		u.endpoint.AwaitCalls(before + 2)
		u.Patch("ConfigMap/inventory/stock", "data: {last: "+name+"}")
	}, "POST /records", "PUT /records/r-7", "POST /modified")
}

func (u *upgrade) addWork() {
	u.NewNamespace("spoke")
	u.Put("Secret/ops/spoke", fmt.Sprintf(
		"metadata: {annotations: {windvane.dev/namespaces: $NS}}\nstringData: {kubeconfig: %q}",
		u.ReadFile(u.spoke.Kubeconfig)))
	for _, name := range []string{"edge", "core"} {
		u.Put("Work/"+name, `
spec:
  cluster: spoke
  manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS-spoke, name: `+name+`}, data: {a: b}}]`)
		u.Await("ConfigMap/$NS-spoke/"+name, "")
	}
}

func (u *upgrade) addBackend() {
	u.Put("Backend/api", `spec: {image: "api:1"}`)
	u.Await("Database/api", "")
	u.SetStatus("Database/api", `conditions: [{type: Ready, status: "True"}]`)
	u.Await("Job/api-migrate", "")
	u.SetStatus("Job/api-migrate", jobStatus(true))
	u.Await("Deployment/api", "")
}

func (u *upgrade) addTeam() {
	u.Await("NetworkPolicy/"+u.NewNamespace("team", "example.com/team: retail")+"/same-namespace", "")
}

// One of the Pods is adopted.
func (u *upgrade) addNodeSet() {
	u.Put("Secret/auth", "stringData: {KEY: first}")
	u.Put("Controller/main", "spec: {address: main, secret: auth}")
	u.Pod("gpu-1", "labels: {made-by: hand}")
	u.Put("NodeSet/gpu", `spec: {controller: main, image: "worker:1", replicas: 2}`)
	u.Await("NodeSet/gpu", "status: {replicas: 2}")
}

func (u *upgrade) addSleeper() {
	for _, ref := range []string{"Deployment/sleeper", "Deployment/waker"} {
		u.Put(ref, podTemplate+"\n  replicas: 3")
		u.Patch(ref, `metadata: {labels: {example.com/off-hours: "true"}}`)
		u.Await(ref, "spec: {replicas: 0}")
	}
}

func (u *upgrade) addPassword() {
	u.Put("Password/db", "spec: {rotateAfter: 30d}")
	u.Await("Secret/db", "")
}

func (u *upgrade) addReloaded() {
	u.Put("ConfigMap/settings", `data: {a: "1"}`)
	u.Put("Deployment/reloaded", `metadata: {annotations: {reloader.stakater.com/auto: "true"}}`+podTemplate)
	u.AwaitThat("Deployment/reloaded", func(deployment objects.Object) error {
		if deployment.GetAnnotations()["example.com/config-hashes"] == "" {
			return fmt.Errorf("it has only %v", deployment.GetAnnotations())
		}
		return nil
	})
}

func (u *upgrade) addMirrors() {
	const prefix = "reflector.v1.k8s.emberstack.com/"
	u.NewNamespace("source", `example.com/mirror-source: "true"`)
	u.NewNamespace("copy")
	source := `
metadata:
  annotations:
    ` + prefix + `reflection-allowed: "true"
    ` + prefix + `reflection-auto-enabled: "true"
    ` + prefix + `reflection-auto-namespaces: $NS-copy
data: {token: MQ==}`
	for _, name := range []string{"token", "spare"} {
		u.Put("Secret/$NS-source/"+name, source)
		u.Await("Secret/$NS-copy/"+name, "data: {token: MQ==}")
	}
	u.Put("Secret/reflection", "metadata: {annotations: {"+prefix+"reflects: $NS-source/token}}")
	u.Await("Secret/reflection", "data: {token: MQ==}")
}

func (u *upgrade) addTier() {
	u.Await("FlowSchema/tenant-"+u.NewNamespace("tier", "example.com/api-tier: standard"), "")
}

func (u *upgrade) addTenant() { u.Put("Tenant/oil", "metadata: {labels: {team: a, tier: gold}}") }

func (u *upgrade) addExpiring() {
	u.Put("ConfigMap/lasting", "metadata: {labels: {example.com/ttl: 1w}}")
}

func (u *upgrade) addWarning() {
	u.Put("Namespace/alerting", "")
	u.Put("Secret/alerting/webhook", "stringData: {token: first}")
	u.expectSent(func() {
		u.Put("Event/backoff", "type: Warning\ninvolvedObject: {kind: Pod, namespace: $NS, name: crashing}")
	}, "POST /events")
}

func (u *upgrade) addWebApp() {
	u.Put("WebApp/shop", `spec: {image: "nginx:1.29"}`)
	u.AwaitCondition("WebApp/shop", "Ready", "True", "")
}

// children returns the children of all the examples.
func (u *upgrade) children() (all []objects.Object) {
	u.t.Helper()
	for _, kind := range []string{
		"ConfigMap/*", "Database/*", "Deployment/*", "FlowSchema", "Job/*", "LimitRange/*", "NetworkPolicy/*", "Pod/*",
		"PriorityLevelConfiguration", "ResourceQuota/*", "Secret/*", "Service/*",
	} {
		children := u.List(kind, "windvane.dev/instance=wv")
		if len(children) == 0 {
			u.t.Fatalf("there is no child of the kind %s", kind)
		}
		all = append(all, children...)
	}
	return all
}

// expectNamesItself asserts that the receipts or the revert record on each object name that object, without which they
// would not survive a restore.
func (u *upgrade) expectNamesItself(refs ...string) {
	u.t.Helper()
	for _, ref := range refs {
		if annotations := fmt.Sprint(u.Get(ref).GetAnnotations()); !strings.Contains(annotations, `"on":`) {
			u.t.Errorf("%s has the annotations %s", ref, annotations)
		}
	}
}

// expectCleanUp asserts that the engine acts on the receipts, revert records and marks that the old version wrote.
func (u *upgrade) expectCleanUp() {
	u.t.Helper()
	u.expectSent(func() { u.Delete("Service/under-old-again") }, "DELETE /records/r-7")
	u.AwaitGone("Service/under-old-again")
	u.Patch("Deployment/waker", "metadata: {labels: {example.com/off-hours: null}}")
	u.Await("Deployment/waker", "spec: {replicas: 3}")
	u.Delete("Work/edge")
	u.AwaitGone("Work/edge")
	u.ExpectAbsent("ConfigMap/$NS-spoke/edge")
	u.Delete("Secret/$NS-source/token")
	u.AwaitGone("Secret/$NS-copy/token")
	u.Patch("NodeSet/gpu", "spec: {replicas: 1}")
	u.AwaitGone("Pod/gpu-1")
}
