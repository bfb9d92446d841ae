package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// workHub runs examples/manifest-work on the hub. The kubeconfig in its Secret "spoke" reaches the spoke through the
// proxy.
type workHub struct {
	*hubAndSpoke
	engine *harness.Engine
}

func startWorkHub(pair *hubAndSpoke) *workHub {
	pair.connect("spoke", "$NS")
	engine := pair.hub.Run(referenceFile(pair.hub, "manifest-work/rule.yaml", "work.example.com", "$GROUP"))
	pair.hub.AwaitKind("Work")
	return &workHub{pair, engine}
}

// put writes the Work "app", with a ConfigMap for each name. Options are further fields of its spec.
func (w *workHub) put(names string, options ...string) {
	var manifests []string
	for _, name := range strings.Fields(names) {
		manifests = append(manifests,
			"{apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS, name: "+name+"}, data: {by: work}}")
	}
	fields := append([]string{"cluster: spoke", "manifests: [" + strings.Join(manifests, ", ") + "]"}, options...)
	w.hub.Put("Work/app", "spec: {"+strings.Join(fields, ", ")+"}")
}

// apply calls put, and waits until the Work is Ready.
func (w *workHub) apply(names string, options ...string) {
	w.put(names, options...)
	w.hub.AwaitResult("Work/app", "Reconciled")
}

func (w *workHub) finalize() {
	w.hub.Delete("Work/app")
	w.hub.AwaitGone("Work/app")
}

func TestManifestWork(t *testing.T) {
	t.Parallel()
	spokes := suite.Isolated(t, controlplane.Options{})
	for name, test := range map[string]func(*testing.T, *workHub){
		"FinalizerComesFirstAndStatusHasUIDs": workAddsItsFinalizerFirst,
		"PrunesAlsoAfterARestart":             workPrunes,
		"StaysUntilItsObjectsAreGone":         workWaitsForItsObjects,
		"LeavesAReplacedObject":               workLeavesAReplacedObject,
		"RemembersAFailedDelete":              workRemembersAFailedDelete,
		"OrphansSome":                         workOrphansSome,
		"OrphansAll":                          workOrphansAll,
		"TwoHubsLeaveEachOtherAlone":          workOfTwoHubs,
	} {
		t.Run(name, func(t *testing.T) { test(t, startWorkHub(newHubAndSpoke(t, spokes))) })
	}
}

func workAddsItsFinalizerFirst(t *testing.T, w *workHub) {
	var guarded, unguarded atomic.Int32
	w.proxy.Inject(func(r *http.Request) harness.Fault {
		if r.Method == http.MethodPatch || r.Method == http.MethodPost && strings.HasPrefix(r.URL.Path, "/api/") {
			if work, err := w.hub.Client.Get(r.Context(), "Work/app"); err == nil && len(work.GetFinalizers()) == 1 {
				guarded.Add(1)
			} else {
				unguarded.Add(1)
			}
		}
		return nil
	})
	w.hub.Put("Work/app", `
spec:
  cluster: spoke
  manifests:
    - {apiVersion: v1, kind: Namespace, metadata: {name: $NS-edge}}
    - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: $NS-edge, name: a}}`)
	w.hub.AwaitCondition("Work/app", "Ready", "True", "")
	if guarded.Load() != 2 || unguarded.Load() != 0 {
		t.Errorf("got %d writes with the finalizer on and %d without, want 2 and 0", guarded.Load(), unguarded.Load())
	}
	w.hub.Expect("Work/app", fmt.Sprintf(`
status:
  applied:
    - {apiVersion: v1, kind: Namespace, namespace: null, name: $NS-edge, uid: %s}
    - {apiVersion: v1, kind: ConfigMap, namespace: $NS-edge, name: a, uid: %s}`,
		w.spoke.Get("Namespace/$NS-edge").GetUID(), w.spoke.Get("ConfigMap/$NS-edge/a").GetUID()))
	w.hub.ExpectAbsent("Namespace/$NS-edge")
	w.noWrites(w.engine.Restart)

	w.finalize()
	w.spoke.ExpectAbsent("Namespace/$NS-edge")
}

func workPrunes(_ *testing.T, w *workHub) {
	w.apply("a b c")
	first := w.spoke.Get("ConfigMap/a")
	w.apply("a b")
	w.spoke.AwaitNames("ConfigMap", "", "a b")

	w.engine.Kill()
	w.put("a")
	w.engine.Start()
	w.spoke.AwaitNames("ConfigMap", "", "a")
	w.spoke.ExpectUntouched(first)
	w.hub.Await("Work/app", `status: {applied: [{name: a}]}`)

	// With no manifests left, only the ledger records the child kind and the spoke cluster.
	w.engine.Kill()
	w.put("")
	w.engine.Start()
	w.spoke.AwaitGone("ConfigMap/a")
}

func workWaitsForItsObjects(_ *testing.T, w *workHub) {
	w.apply("free held")
	w.spoke.Patch("ConfigMap/held", `metadata: {finalizers: [test.example/hold]}`)
	w.hub.Delete("Work/app")
	w.spoke.AwaitGone("ConfigMap/free")
	w.hub.AwaitCondition("Work/app", "Ready", "False", "Finalizing")
	w.engine.Restart()
	w.hub.Settle()
	w.hub.AwaitDeleting("Work/app")

	w.spoke.Patch("ConfigMap/held", `metadata: {finalizers: null}`)
	w.hub.AwaitGone("Work/app")
	w.spoke.AwaitNames("ConfigMap", "")
}

func workLeavesAReplacedObject(_ *testing.T, w *workHub) {
	w.apply("a b")
	// The engine's cache still shows its own object when it comes to delete it.
	w.spoke.Settle()
	w.proxy.HoldWatches()
	w.spoke.Delete("ConfigMap/a")
	w.spoke.Put("ConfigMap/a", `data: {by: someone}`)
	theirs := w.spoke.Get("ConfigMap/a")
	w.hub.Delete("Work/app")
	w.spoke.AwaitRequests(1, func(all controlplane.Requests) controlplane.Requests {
		return all.Verb("delete").Named("a")
	})
	w.proxy.Heal()

	w.hub.AwaitGone("Work/app")
	w.spoke.AwaitNames("ConfigMap", "", "a")
	w.spoke.ExpectUntouched(theirs)
}

func workRemembersAFailedDelete(_ *testing.T, w *workHub) {
	w.apply("dropped last")
	w.proxy.Inject(harness.On(http.MethodDelete, "/configmaps/dropped", harness.Refuse(http.StatusForbidden)))
	w.put("last")
	w.hub.AwaitCondition("Work/app", "Ready", "False", "Failed")

	w.engine.Kill()
	w.hub.Delete("Work/app")
	w.engine.Start()
	w.spoke.AwaitGone("ConfigMap/last")
	w.hub.Settle()
	w.hub.AwaitDeleting("Work/app")

	w.proxy.Heal()
	w.hub.AwaitGone("Work/app")
	w.spoke.AwaitNames("ConfigMap", "")
}

func workOrphansSome(_ *testing.T, w *workHub) {
	const orphans = `orphans: [
  {kind: ConfigMap, namespace: $NS, name: a},
  {kind: ConfigMap, namespace: $NS, name: b},
  {kind: Secret, namespace: $NS, name: c}]`
	w.apply("a b c d")
	w.apply("a b c d", orphans)
	w.apply("b c", orphans)
	w.spoke.AwaitNames("ConfigMap", "", "a b c")
	w.finalize()
	w.spoke.AwaitNames("ConfigMap", "", "a b")
}

func workOrphansAll(_ *testing.T, w *workHub) {
	w.apply("a b")
	w.apply("a b", "orphanAll: true")
	w.finalize()
	w.spoke.AwaitNames("ConfigMap", "", "a b")
}

// The hubs have the same names for their instance, rule, namespace and Work.
func workOfTwoHubs(t *testing.T, first *workHub) {
	secondHub := suite.Isolated(t, controlplane.Options{NoControllers: true}).Neighbour(t, first.hub.Namespace)
	second := startWorkHub(&hubAndSpoke{hub: secondHub, spoke: first.spoke, proxy: first.spoke.NewProxy()})
	first.apply("one shared")
	one, shared := first.spoke.Get("ConfigMap/one"), first.spoke.Get("ConfigMap/shared")

	second.apply("two")
	second.put("two shared")
	second.hub.AwaitCondition("Work/app", "Ready", "False", "Conflict")
	first.engine.Restart()
	first.apply("one shared three")
	first.spoke.AwaitNames("ConfigMap", "", "one shared three two")

	second.finalize()
	second.engine.Restart()
	second.hub.Settle()
	first.spoke.AwaitNames("ConfigMap", "", "one shared three")
	first.spoke.ExpectUntouched(one)
	first.spoke.ExpectUntouched(shared)
}
