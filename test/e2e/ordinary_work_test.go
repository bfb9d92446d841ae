package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

const (
	fleetSize = 200
	// ours selects the children of the test's engine.
	ours = "windvane.dev/instance=$INSTANCE"

	podTemplate = `
spec:
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}}
    spec: {containers: [{name: a, image: a, envFrom: [{configMapRef: {name: settings}}]}]}`
)

// ordinaryWork is what people do to the objects of one example. Each step that deletes does so to many more objects
// than the delete guard would allow if they counted.
type ordinaryWork struct {
	run func(*fleet)
	// edits are pairs of an old and a new text for the rule. $URL is the test's endpoint.
	edits []string
	// files holds the rules and their libraries, if that is not rule.yaml.
	files []string
}

// rules returns the edited rules of an example as one text.
func (w ordinaryWork) rules(h *harness.Test, example string) string {
	if w.files == nil {
		return referenceFile(h, example+"/rule.yaml", w.edits...)
	}
	var texts []string
	for _, file := range w.files {
		texts = append(texts, referenceFile(h, example+"/"+file))
	}
	return strings.Join(texts, "---\n")
}

func ordinaryWorkByExample() map[string]ordinaryWork {
	return map[string]ordinaryWork{
		"webapp":              {run: webappWork},
		"blue-green":          {run: blueGreenWork},
		"migration":           {run: migrationWork},
		"password":            {run: passwordWork},
		"nodeset":             {run: nodeSetWork},
		"manifest-work":       {run: manifestWorkWork},
		"namespace-bootstrap": {run: bootstrapWork},
		"tenant-flowcontrol":  {run: flowControlWork},
		"secret-mirror":       {run: mirrorWork},
		"reloader":            {run: reloaderWork},
		"ttl":                 {run: ttlWork},
		"certificate-expiry":  {run: certificateExpiryWork},
		"tenant-predicates":   {run: predicatesWork},
		"default-deny": {
			run: defaultDenyWork, edits: []string{"    existing:", "    selector: deny\n    existing:"},
		},
		"backup-policy": {run: backupPolicyWork},
		"subnet-pool":   {run: subnetPoolWork},
		"fleet-bundle":  {run: fleetBundleWork},
		"crash-loop":    {run: crashLoopWork, edits: []string{`"10m"`, `"1s"`}},
		"off-hours": {
			run: offHoursWork, edits: []string{"0 19 * * MON-FRI", "* * * * *", "0 7 * * MON-FRI", "0 0 29 2 *"},
		},
		"platform": {
			run: platformWork, files: []string{"settings.yaml", "workload.yaml", "app.yaml", "worker.yaml", "crontask.yaml"},
		},
		"event-hooks":    {run: eventHooksWork, edits: []string{"https://hooks.example", "$URL", "inventory", "$NS"}},
		"warning-events": {run: warningEventsWork, edits: []string{"https://alerts.example", "$URL", "alerting", "$NS"}},
		"directory-groups": {run: directoryWork, edits: []string{
			"https://directory.example", "$URL", "https://login.example", "$URL", "directory-system", "$NS-engine",
		}},
		"external-registration": {
			run: registrationWork, edits: []string{"https://dns.example", "$URL", "dns-system", "$NS-engine"},
		},
	}
}

func TestOrdinaryWorkNeverTripsTheDeleteGuard(t *testing.T) {
	t.Parallel()
	// With priority and fairness on, the API server would divide its seats again for each tenant's priority level.
	cluster := suite.Isolated(t, controlplane.Options{
		NoControllers:  true,
		APIServerFlags: []string{"--enable-priority-and-fairness=false"},
	})
	_, folders := exampleFolders(t)
	for _, folder := range folders[:len(folders)-1] {
		name := filepath.Base(folder)
		t.Run(name, func(t *testing.T) {
			work, known := ordinaryWorkByExample()[name]
			if !known {
				t.Fatal("this example has no entry in ordinaryWorkByExample")
			}
			h := cluster.Neighbour(t, name).Allowing(3 * time.Minute)
			if crds, err := os.ReadFile(filepath.Join(folder, "crds.yaml")); err == nil {
				h.Apply(string(crds))
			}
			f := &fleet{Test: h, t: t, endpoint: h.NewEndpoint()}
			f.engine = h.NewEngine(strings.ReplaceAll(work.rules(h, name), "$URL", f.endpoint.URL))
			f.engine.Namespace = h.NewNamespace("engine")
			f.start()
			f.engine.Kill() // An engine that waited for its turn would watch the objects of all the other examples.

			t.Parallel()
			f.start()
			work.run(f)
			if held := f.engine.LogLines("Held"); held != nil {
				t.Errorf("the delete guard has tripped: %v", held)
			}
		})
	}
	// The garbage collector starts once the rules have defined their kinds, and before the subtests go on.
	cluster.Must(cluster.Cluster.StartControllers(t.Context()))
}

func webappWork(f *fleet) {
	f.create(fleetSize, "WebApp/a-$I", `spec: {image: "a:1"}`)
	f.await(fleetSize, "Service", "", "")
	f.restart()
	f.patch(fleetSize, "WebApp/a-$I", `spec: {image: "a:2", replicas: 0}`)
	f.await(fleetSize, "Deployment", "", `spec: {replicas: 0}`)
	f.remove(fleetSize/2, "WebApp/a-$I")
	f.await(fleetSize/2, "Deployment", "", "")
	f.whileDown(func() { f.removeAll("WebApp") })
	f.await(0, "Deployment", "", "")
	f.await(0, "Service", "", "")
}

// Each App has six children, so there are fewer of them than in the other examples.
func platformWork(f *fleet) {
	const apps, others = fleetSize / 5, 5
	f.create(apps, "App/a-$I", `spec: {image: "a:1", public: true}`)
	f.create(others, "Worker/w-$I", `spec: {image: "a:1"}`)
	f.create(others, "CronTask/c-$I", `spec: {image: "a:1", schedule: "0 3 * * *"}`)
	f.await(apps, "Ingress", "", "")
	f.await(apps+others, "PodDisruptionBudget", "", "")
	f.await(others, "CronJob", "", "")
	f.restart()
	f.patch(apps, "App/a-$I", `spec: {public: false}`)
	f.await(0, "Ingress", "", "")
	f.whileDown(func() { f.removeAll("App") })
	f.await(others, "Deployment", "", "")
	f.await(2*others, "NetworkPolicy", "", "")
}

func blueGreenWork(f *fleet) {
	const blue, green = `{image: "a:1"}`, `{image: "a:2"}`
	withImage := func(container string) string { return "spec: {template: {spec: {containers: [" + container + "]}}}" }
	rollOut := func(deployments []objects.Object) {
		for _, deployment := range deployments {
			f.Must(f.Client.RollOut(f.Context(), "Deployment/"+deployment.GetName()))
		}
	}
	f.create(fleetSize, "Release/a-$I", "spec: "+blue)
	rollOut(f.await(fleetSize, "Deployment", "", ""))
	f.await(fleetSize, "Service", "", "")

	// The engine restarts when half of the releases have switched.
	f.patch(fleetSize, "Release/a-$I", "spec: "+green)
	started := f.await(fleetSize, "Deployment", "", withImage(green))
	rollOut(started[:fleetSize/2])
	f.await(fleetSize/2, "Deployment", "", withImage(blue))
	f.restart()
	rollOut(started[fleetSize/2:])
	f.await(0, "Deployment", "", withImage(blue))

	f.Delete("Namespace/$NS")
	f.await(0, "Deployment", "", "")
}

func migrationWork(f *fleet) {
	f.create(fleetSize, "Backend/a-$I", `spec: {image: "a:1"}`)
	f.await(fleetSize, "Database", "", "")
	f.patch(fleetSize, "Database/a-$I", `status: {conditions: [{type: Ready, status: "True"}]}`, "status")
	f.await(fleetSize, "Job", "", "")
	f.restart()
	f.patch(fleetSize, "Backend/a-$I", `spec: {image: "a:2"}`)
	f.await(fleetSize, "Job", "", `spec: {template: {spec: {containers: [{image: "a:2"}]}}}`)
	f.removeAll("Backend")
	f.await(0, "Job", "", "")
}

func passwordWork(f *fleet) {
	const longAgo = `metadata: {annotations: {example.com/generated-at: "2020-01-01T00:00:00Z"}}`
	const beforeRotation = `metadata: {labels: {rotated: "no"}}`
	f.create(fleetSize, "Password/a-$I", `spec: {rotateAfter: 30d}`)
	f.await(fleetSize, "Secret", "", "")
	f.patch(fleetSize, "Secret/a-$I", beforeRotation)
	f.restart()
	f.patch(fleetSize, "Password/a-$I", `spec: {version: 2}`)
	f.await(fleetSize, "Secret", "!rotated", "")

	f.patch(fleetSize, "Secret/a-$I", longAgo)
	f.await(0, "Secret", "", longAgo)
	f.await(fleetSize, "Secret", "", "")
	f.removeAll("Password")
	f.await(0, "Secret", "", "")
}

func nodeSetWork(f *fleet) {
	const sets = fleetSize / 10
	f.Put("Secret/auth", `stringData: {KEY: first}`)
	f.Put("Controller/main", `spec: {address: first, secret: auth}`)
	f.create(sets, "NodeSet/a-$I", `spec: {controller: main, image: a, replicas: 10}`)
	f.await(fleetSize, "Pod", "", "")

	f.Patch("Secret/auth", `stringData: {KEY: second}`)
	f.Patch("Controller/main", `spec: {address: second}`)
	f.await(fleetSize, "Pod", "", `spec: {containers: [{env: [{value: second}]}]}`)

	// A drain takes half of the Pods away, and the sets are scaled down while those come back.
	f.restart()
	for worker := range 5 {
		f.remove(sets, fmt.Sprint("Pod/a-$I-", worker))
	}
	f.patch(sets, "NodeSet/a-$I", `spec: {replicas: 5}`)
	f.await(sets, "NodeSet", "", `status: {replicas: 5}`)
	f.await(fleetSize/2, "Pod", "", "")

	f.Delete("Controller/main")
	f.Delete("Namespace/$NS")
	f.await(0, "NodeSet", "", "")
}

func manifestWorkWork(f *fleet) {
	const works = fleetSize / 10
	spec := func(names string) string {
		var manifests []string
		for _, name := range names {
			manifests = append(manifests,
				fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS-spoke, name: %c-$I}}", name))
		}
		return "spec: {cluster: spoke, manifests: [" + strings.Join(manifests, ", ") + "]}"
	}
	f.NewNamespace("spoke")
	f.Put("Secret/$NS-engine/spoke", fmt.Sprintf(
		"metadata: {annotations: {windvane.dev/namespaces: $NS}}\nstringData: {kubeconfig: %q}",
		f.ReadFile(f.User.Kubeconfig)))
	f.create(works, "Work/a-$I", spec("abcdefghij"))
	f.await(fleetSize, "ConfigMap/$NS-spoke", "", "")
	f.restart()
	f.await(works, "Work", "", `status: {conditions: [{reason: Reconciled}]}`)
	f.Settle() // The first passes wait for the watch on the other cluster, with the engine idle.
	f.patch(works, "Work/a-$I", spec("abcde"))
	f.await(fleetSize/2, "ConfigMap/$NS-spoke", "", "")
	f.whileDown(func() { f.removeAll("Work") })
	f.await(0, "Work", "", "")
	f.await(0, "ConfigMap/$NS-spoke", "", "")
}

func bootstrapWork(f *fleet) {
	f.create(fleetSize, "Namespace/team-$I", `metadata: {labels: {example.com/team: a}}`)
	f.await(fleetSize, "NetworkPolicy/*", ours, "")
	f.restart()
	// A label is an input, so these deletes count. They are too few to be held.
	const opened = 20
	f.patch(opened, "Namespace/team-$I", `metadata: {labels: {example.com/network: open}}`)
	f.await(fleetSize-opened, "NetworkPolicy/*", ours, "")
	f.removeNamespaces(fleetSize, "team-$I")
	f.await(0, "NetworkPolicy/*", ours, "")
}

func flowControlWork(f *fleet) {
	f.create(fleetSize, "Namespace/tenant-$I", `metadata: {labels: {example.com/api-tier: standard}}`)
	f.await(fleetSize, "FlowSchema", ours, "")
	f.patch(fleetSize, "Namespace/tenant-$I", `metadata: {labels: {example.com/api-tier: premium}}`)
	f.await(fleetSize, "PriorityLevelConfiguration", ours, `spec: {limited: {nominalConcurrencyShares: 20}}`)
	f.whileDown(func() { f.removeNamespaces(fleetSize, "tenant-$I") })
	f.await(0, "FlowSchema", ours, "")
}

func mirrorWork(f *fleet) {
	const prefix = "reflector.v1.k8s.emberstack.com/reflection-"
	f.Patch("Namespace/$NS", `metadata: {labels: {example.com/mirror-source: "true"}}`)
	f.create(fleetSize, "Namespace/copy-$I", "")
	f.Put("Secret/token", `
metadata:
  annotations: {`+prefix+`allowed: "true", `+prefix+`auto-enabled: "true", `+prefix+`auto-namespaces: copy-.*}
data: {token: MQ==}`)
	f.await(fleetSize, "Secret/*", ours, `data: {token: MQ==}`)
	f.restart()
	f.Patch("Secret/token", `data: {token: Mg==}`)
	f.await(fleetSize, "Secret/*", ours, `data: {token: Mg==}`)
	f.removeNamespaces(fleetSize/2, "copy-$I")
	f.await(fleetSize/2, "Secret/*", ours, `data: {token: Mg==}`)
	f.Patch("Secret/token", `metadata: {annotations: {`+prefix+`allowed: "false"}}`)
	f.await(0, "Secret/*", ours, `data: {token: Mg==}`)
}

func registrationWork(f *fleet) {
	f.endpoint.Answer(http.StatusOK, `{"id": "r"}`)
	f.Put("Secret/$NS-engine/dns-account", `stringData: {token: first}`)
	f.create(fleetSize, "Service/a-$I", `
metadata: {labels: {example.com/dns: "true"}}
spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}`)
	f.patch(fleetSize, "Service/a-$I", `status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}`, "status")
	f.endpoint.AwaitCalls(2 * fleetSize)
	f.remove(fleetSize/2, "Service/a-$I")
	f.await(fleetSize/2, "Service", "", "")
	f.whileDown(func() {
		f.Patch("Secret/$NS-engine/dns-account", `stringData: {token: second}`)
		f.Delete("Namespace/$NS")
	})
	f.await(0, "Service", "", "")
}

func reloaderWork(f *fleet) {
	f.Put("ConfigMap/settings", `data: {a: "1"}`)
	f.create(fleetSize, "Deployment/a-$I", `metadata: {annotations: {reloader.stakater.com/auto: "true"}}`+podTemplate)
	f.await(fleetSize, "Deployment", "example.com/config-hashes", "")
	f.whileDown(func() { f.Patch("ConfigMap/settings", `data: {a: "2"}`) })
	f.await(0, "Deployment", "", `spec: {template: {metadata: {annotations: null}}}`)
	f.Delete("ConfigMap/settings")
	f.removeAll("Deployment")
	f.await(0, "Deployment", "", "")
}

func offHoursWork(f *fleet) {
	f.create(fleetSize, "Deployment/a-$I", `metadata: {labels: {example.com/off-hours: "true"}}`+podTemplate)
	f.await(fleetSize, "Deployment", "", `spec: {replicas: 0}`)
	f.restart()
	f.patch(fleetSize, "Deployment/a-$I", `metadata: {labels: {example.com/off-hours: null}}`)
	f.await(fleetSize, "Deployment", "", `spec: {replicas: 1}`)
}

func ttlWork(f *fleet) {
	const expiring = `metadata: {labels: {example.com/ttl: 1s}}`
	f.create(fleetSize/2, "ConfigMap/a-$I", expiring)
	f.await(0, "ConfigMap", "", "")
	f.whileDown(func() { f.create(fleetSize/2, "ConfigMap/b-$I", expiring) })
	f.await(0, "ConfigMap", "", "")
}

func crashLoopWork(f *fleet) {
	f.Patch("Namespace/$NS", `metadata: {labels: {example.com/evict-crash-loops: "true"}}`)
	owner := f.Put("ReplicaSet/a", podTemplate)
	f.create(fleetSize, "Pod/a-$I", `
metadata:
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: a, controller: true, uid: `+string(owner.GetUID())+`}]
spec: {containers: [{name: a, image: a}]}`)
	f.patch(fleetSize, "Pod/a-$I",
		`status: {containerStatuses: [{name: a, restartCount: 5, state: {waiting: {reason: CrashLoopBackOff}}}]}`, "status")
	f.await(0, "Pod", "", "")
}

func predicatesWork(f *fleet) {
	logged := func(event string) func() int {
		return func() int { return len(f.engine.LogLines("tenant-count-changed " + event)) }
	}
	f.create(fleetSize, "Tenant/a-$I", "")
	f.AwaitAtLeast("added Tenants", fleetSize, logged("added"))
	f.removeAll("Tenant")
	f.AwaitAtLeast("deleted Tenants", fleetSize, logged("deleted"))
}

// The rule watches a single object, so the test changes it as often as the others have objects.
func eventHooksWork(f *fleet) {
	f.Put("ConfigMap/stock", "")
	f.patch(fleetSize, "ConfigMap/stock", `data: {apples: "$I"}`)
	f.Delete("ConfigMap/stock")
	f.endpoint.AwaitCalls(fleetSize + 2)
}

func warningEventsWork(f *fleet) {
	f.Put("Secret/webhook", `stringData: {token: first}`)
	f.create(fleetSize, "Event/a-$I", "type: Warning\ninvolvedObject: {kind: Pod, namespace: $NS, name: a}")
	f.endpoint.AwaitCalls(fleetSize)
	f.removeAll("Event")
	f.await(0, "Event", "", "")
}
