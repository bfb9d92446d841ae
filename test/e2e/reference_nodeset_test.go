package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// nodeSets is examples/nodeset, with one more action that logs each pass.
type nodeSets struct {
	*harness.Test
	engine *harness.Engine
}

var nodeSetPass = regexp.MustCompile(`pass of ([a-z]+) at `)

func startNodeSets(h *harness.Test) *nodeSets {
	h.Apply(referenceFile(h, "nodeset/crds.yaml", "slurm.example.com", "$GROUP"))
	engine := h.Run(referenceFile(h, "nodeset/rule.yaml", "slurm.example.com", "$GROUP",
		"\n  actions:\n", "\n  actions:\n    - log: pass of ${object.metadata.name} at ${now()}\n"))
	h.AwaitKind("NodeSet")
	return &nodeSets{h, engine}
}

// add makes a NodeSet, with a Controller and a Secret of the same name, and waits for its Pod NAME-0.
func (n *nodeSets) add(name string) {
	n.Put("Secret/"+name, `stringData: {KEY: first}`)
	n.Put("Controller/"+name, "spec: {address: first, secret: "+name+"}")
	n.Put("NodeSet/"+name, "spec: {image: worker, controller: "+name+"}")
	n.Await("NodeSet/"+name, `status: {replicas: 1}`)
}

// passes asserts that act causes passes of exactly these NodeSets. The log action skips repeated text, but Settle takes
// over a second, so the timestamp in the text has changed.
func (n *nodeSets) passes(what string, act func(), want ...string) {
	n.Settle()
	before := len(n.engine.Log())
	check := func() error {
		var got []string
		for _, match := range nodeSetPass.FindAllStringSubmatch(n.engine.Log()[before:], -1) {
			got = append(got, match[1])
		}
		if got = slices.Compact(slices.Sorted(slices.Values(got))); !slices.Equal(got, want) {
			return fmt.Errorf("%s: got passes of %v, want %v", what, got, want)
		}
		return nil
	}
	act()
	n.Eventually("passes", check)
	n.Settle()
	n.Must(check())
}

// replaces asserts that act causes a NodeSet's Pod to be recreated, and causes no pass of another NodeSet.
func (n *nodeSets) replaces(what string, act func(), name string) {
	before := n.Get("Pod/" + name + "-0")
	n.passes(what, act, name)
	n.AwaitReplaced(before)
}

// bind puts a Pod on a Node, as the scheduler would.
func (n *nodeSets) bind(pod, node string) {
	pods, _, err := n.Client.Locate("Pod/")
	n.Must(err)
	binding, err := objects.Parse(
		n.Expand(fmt.Sprintf(`{apiVersion: v1, kind: Binding, metadata: {name: %s}, target: {name: %s}}`, pod, node)))
	n.Must(err)
	_, err = pods.Create(n.Context(), binding[0], metav1.CreateOptions{}, "binding")
	n.Must(err)
}

func TestNodeSetFollowsItsControllerAndThatControllersSecret(t *testing.T) {
	t.Parallel()
	n := startNodeSets(suite.Test(t))
	n.add("other")
	n.Put("Secret/key", `stringData: {KEY: first}`)
	n.Put("NodeSet/gpu", `spec: {image: worker, controller: main}`)
	n.AwaitCondition("NodeSet/gpu", "Ready", "False", "Waiting")
	controller := func(spec string) func() { return func() { n.Put("Controller/main", "spec: "+spec) } }
	secret := func(name, key string) func() { return func() { n.Put("Secret/"+name, "stringData: {KEY: "+key+"}") } }

	n.passes("its Controller is added", controller(`{address: first, secret: key}`), "gpu")
	n.replaces("its Controller changes", controller(`{address: second, secret: key}`), "gpu")
	n.Expect("Pod/gpu-0", `spec: {containers: [{env: [{name: CONTROLLER, value: second}]}]}`)
	n.replaces("the Secret changes", secret("key", "second"), "gpu")
	n.passes("a Controller and a Secret that nobody names", func() {
		n.Put("Controller/spare", `spec: {address: first, secret: spare}`)
		secret("spare", "third")()
	})
	n.replaces("its Controller names another Secret", controller(`{address: second, secret: spare}`), "gpu")
	n.passes("the former Secret changes", secret("key", "fourth"))
	n.replaces("the new Secret changes", secret("spare", "fifth"), "gpu")

	pod := n.Get("Pod/gpu-0")
	n.passes("its Controller is deleted", func() { n.Delete("Controller/main") }, "gpu")
	n.AwaitCondition("NodeSet/gpu", "Ready", "False", "Waiting")
	n.ExpectUntouched(pod)
}

func TestNodeSetFollowsItsPodsByOwnerUID(t *testing.T) {
	t.Parallel()
	n := startNodeSets(suite.Test(t))
	owner := map[string]string{}
	for _, name := range []string{"a", "b", "c"} {
		n.add(name)
		owner[name] = harness.OwnedBy(n.Get("NodeSet/" + name))
	}

	n.passes("a Pod is added", func() { n.Pod("guest", owner["a"]) }, "a")
	n.Expect("NodeSet/a", `status: {replicas: 2, ready: 0}`)
	n.passes("a Pod changes", func() {
		n.SetStatus("Pod/guest",
			`conditions: [{type: Ready, status: "True", lastTransitionTime: "2020-01-01T00:00:00Z"}]`)
	}, "a")
	n.Expect("NodeSet/a", `status: {replicas: 2, ready: 1}`)
	n.passes("a Pod changes owner", func() { n.Pod("guest", owner["b"]) }, "a", "b")
	n.Expect("NodeSet/a", `status: {replicas: 1, ready: 0}`)
	n.Expect("NodeSet/b", `status: {replicas: 2, ready: 1}`)
	n.passes("a Pod is deleted", func() { n.Delete("Pod/guest") }, "b")
	n.Expect("NodeSet/b", `status: {replicas: 1, ready: 0}`)
	n.replaces("a child is deleted", func() { n.Delete("Pod/a-0") }, "a")

	// The finalizer keeps the Pod from the garbage collector.
	n.passes("an owner's name with another UID", func() {
		former := n.Get("NodeSet/a")
		former.SetUID("a-former-uid")
		n.Pod("stray", "finalizers: [test.example/hold], "+harness.OwnedBy(former))
	})
	n.passes("it is still not counted", func() { n.Patch("NodeSet/a", `spec: {minReadySeconds: 1}`) }, "a")
	n.Expect("NodeSet/a", `status: {replicas: 1}`)
}

func TestNodeSetFollowsTheNodesOfItsPodsButNotTheirHeartbeats(t *testing.T) {
	t.Parallel()
	n := startNodeSets(suite.Test(t))
	n.Put("Node/$NS-idle", "")
	for _, name := range []string{"a", "b"} {
		n.Put("Node/$NS-"+name, `metadata: {labels: {topology.kubernetes.io/zone: east}}`)
		n.add(name)
		n.bind(name+"-0", "$NS-"+name)
		n.Await("NodeSet/"+name, `status: {cordoned: 0, zones: [east]}`)
	}

	n.passes("a cordon", func() { n.Patch("Node/$NS-a", `spec: {unschedulable: true}`) }, "a")
	n.Expect("NodeSet/a", `status: {cordoned: 1}`)
	n.passes("a new label", func() {
		n.Patch("Node/$NS-b", `metadata: {labels: {topology.kubernetes.io/zone: west}}`)
	}, "b")
	n.Expect("NodeSet/b", `status: {zones: [west]}`)
	n.passes("heartbeats, and a cordon elsewhere", func() {
		for second := range 5 {
			n.SetStatus("Node/$NS-a",
				fmt.Sprintf(`conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2020-01-01T00:00:0%dZ"}]`,
					second))
		}
		n.Patch("Node/$NS-idle", `spec: {unschedulable: true}`)
	})
}

func TestNodeSetWakesAfterMinReadySeconds(t *testing.T) {
	t.Parallel()
	n := startNodeSets(suite.Test(t))
	n.add("a")
	n.add("b")
	n.Patch("NodeSet/a", `spec: {minReadySeconds: 4}`)
	n.Await("NodeSet/a", `status: {conditions: [{observedGeneration: 2}]}`)

	n.passes("a Pod turns Ready, then available", func() {
		since, before := time.Now().Truncate(time.Second), n.engine.Passes("nodeset")
		n.SetStatus("Pod/a-0", fmt.Sprintf(`conditions: [{type: Ready, status: "True", lastTransitionTime: %q}]`,
			since.Format(time.RFC3339)))
		n.Await("NodeSet/a", `status: {ready: 1, available: 1}`)
		if after := time.Since(since); after < 4*time.Second {
			t.Errorf("available after only %s", after)
		}
		if passes := n.engine.Passes("nodeset") - before; passes > 2 {
			t.Errorf("got %d passes, want one for the Pod and one for the timer", passes)
		}
	}, "a")
}

func TestNodeSetAdoptsAnOrphanButNotAnothersPod(t *testing.T) {
	t.Parallel()
	n := startNodeSets(suite.Test(t))
	orphan := n.Pod("gpu-0", "").GetUID()
	taken := n.Pod("gpu-1", harness.OwnedBy(n.Put("ConfigMap/rival", "")))

	n.add("gpu")
	n.Settle()
	n.Expect("Pod/gpu-0", fmt.Sprintf(`metadata: {uid: %s, ownerReferences: [{uid: %s, controller: true}]}`, orphan,
		n.Get("NodeSet/gpu").GetUID()))
	n.Patch("NodeSet/gpu", `spec: {replicas: 3}`)
	n.AwaitCondition("NodeSet/gpu", "Ready", "False", "Conflict")
	n.Await("Pod/gpu-2", "")
	n.ExpectUntouched(taken)
}

func TestNodeSetCreatesNoPodTwiceWhileItsCacheLags(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	proxy.Inject(harness.OnWatch("pods", func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	n := startNodeSets(h)
	n.Put("Secret/key", `stringData: {KEY: first}`)
	n.Put("Controller/main", `spec: {address: first, secret: key}`)
	for replicas := 1; replicas <= 4; replicas++ {
		n.Put("NodeSet/gpu", fmt.Sprintf(`spec: {image: worker, controller: main, replicas: %d}`, replicas))
		n.Await("NodeSet/gpu",
			fmt.Sprintf(`status: {conditions: [{status: "True", observedGeneration: %d}]}`, replicas))
	}

	proxy.Heal()
	proxy.Disconnect()
	n.Await("NodeSet/gpu", `status: {replicas: 4}`)
	n.Settle()
	n.AwaitNames("Pod", "", "gpu-0 gpu-1 gpu-2 gpu-3")
	if writes := n.Requests().Writes().Resource("pods"); len(writes) != 4 {
		t.Errorf("want one write for each of 4 Pods, got %v", writes)
	}
}
