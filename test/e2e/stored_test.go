package e2e

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

const (
	storedFormat1 = "test/e2e/testdata/stored-v1.yaml"
	storedFormat2 = "test/e2e/testdata/stored-v2.yaml"
)

// storedRule makes the engine store one of each of its formats in the cluster. The host in its URLs is never resolved:
// the engine uses an Endpoint as its HTTP proxy, which keeps port numbers out of the fixture.
func storedRule(namespace, far string) string {
	return strings.Replace(harness.WidgetRule("site", `
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "config-${object.metadata.name}"}
      data: {size: "${object.spec.size}"}
  - name: copy
    reclaim: withParent
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: `+far+`, name: "copy-${object.metadata.name}"}}
  - name: password
    key: first
    create:
      apiVersion: v1
      kind: Secret
      metadata: {name: "password-${object.metadata.name}"}
      stringData: {value: "${random(8)}"}
  - name: borrow
    target: related.shared
    revert: true
    patch: {data: {user: "${object.metadata.name}"}}
  - name: record
    http: {method: POST, url: "http://records.invalid/", json: "${object.spec.size}", key: once, save: response.json.id}
related: {shared: {apiVersion: v1, kind: ConfigMap, name: shared}}
status: {record: "${actions.record}"}
finalizer:
  actions:
    - name: unrecord
      http: {method: DELETE, url: "http://records.invalid/${actions.record}"}
`), "$NS", namespace, 1)
}

// storedSite is an engine that runs storedRule from a ConfigMap.
type storedSite struct {
	*harness.Test
	engine   *harness.Engine
	endpoint *harness.Endpoint
	far      string
}

func newStoredSite(h *harness.Test) storedSite {
	s := storedSite{h, configMapEngine(h), h.NewEndpoint(), h.NewNamespace("far")}
	s.endpoint.Answer(http.StatusOK, `{"id": 9007199254740993}`)
	s.engine.Env = []string{"HTTP_PROXY=" + s.endpoint.URL}
	return s
}

func (s storedSite) populate() {
	s.Put("ConfigMap/shared", "data: {user: nobody}")
	putRules(s.Test, "rules", "$INSTANCE", storedRule(s.Namespace, s.far))
	s.engine.Start()
	s.Reconcile("a", "size: 1")
	s.engine.AwaitStatus("site", func(status harness.RuleStatus) bool {
		return status.Objects == 1 && status.Children == 3
	})
	s.Settle()
	s.engine.Stop()
}

// expectCleanUp deletes the parent, and asserts that the engine accepts the stored marks, HTTP receipt and patch
// record.
func (s storedSite) expectCleanUp(t *testing.T, callsBefore int) {
	t.Helper()
	s.Delete("Widget/a")
	s.AwaitGone("Widget/a")
	s.ExpectAbsent("ConfigMap/config-a", "ConfigMap/"+s.far+"/copy-a", "Secret/password-a")
	s.Expect("ConfigMap/shared", "data: {user: nobody}")
	calls := s.endpoint.Calls()[callsBefore:]
	if len(calls) != 1 || calls[0].Method != http.MethodDelete || path.Base(calls[0].URI) != "9007199254740993" {
		t.Errorf("want the record deleted, got %v", calls)
	}
}

// restore puts a fixture into etcd, and asserts that the engine starts on it with no write.
func (s storedSite) restore(fixture string) {
	s.load(fixture)
	s.expectQuietStart()
}

// load puts the objects of a fixture into etcd, with their UIDs.
func (s storedSite) load(fixture string) {
	stored, err := objects.Parse(s.ReadFile(fixture))
	s.Must(err)
	for _, object := range ownersFirst(stored) {
		data, err := object.MarshalJSON()
		s.Must(err)
		// The keys of Leases and Deployments do not begin with their group.
		group := object.GroupVersionKind().Group
		if group == "coordination.k8s.io" || group == "apps" {
			group = ""
		}
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		key := path.Join(group, resource.Resource, object.GetNamespace(), object.GetName())
		s.Must(s.Cluster.Restore(s.Context(), key, data))
	}
}

// ownersFirst sorts objects so that the garbage collector never sees one whose owner is still to come.
func ownersFirst(all []objects.Object) []objects.Object {
	depth := func(object objects.Object) (n int) {
		for ; len(object.GetOwnerReferences()) > 0; n++ {
			uid := object.GetOwnerReferences()[0].UID
			owner := slices.IndexFunc(all, func(other objects.Object) bool { return other.GetUID() == uid })
			if owner < 0 {
				break
			}
			object = all[owner]
		}
		return n
	}
	return slices.SortedStableFunc(slices.Values(all), func(a, b objects.Object) int { return depth(a) - depth(b) })
}

func (s storedSite) expectQuietStart() {
	writes := s.During(func() {
		s.engine.Start()
		s.AwaitAtLeast("a pass", 1, func() int { return s.engine.Passes("site") })
	}).Writes()
	// The published status is not stored state, so a later version may write it again.
	if writes = writes.Except(controlplane.StatusConfigMaps); len(writes) > 0 {
		s.Must(fmt.Errorf("want no write, got %v", writes))
	}
}

func TestStoredFixtureIsTakenUpWithNoWrite(t *testing.T) {
	t.Parallel()
	s := newStoredSite(suite.Test(t).Neighbour(t, "fixture"))
	s.restore(storedFormat1)
	s.expectCleanUp(t, 0)
}

func TestStoredFixtureOfFormat2IsTakenUpWithItsHold(t *testing.T) {
	t.Parallel()
	s := newStoredSite(suite.Test(t).Neighbour(t, "fixture2"))
	s.restore(storedFormat2)
	s.engine.AwaitState("keys", "Held")
	s.Windvane("approve", "keys", "--yes", "--instance", "$INSTANCE", "-n", "$NS").OK().Prints("key-y")
	s.AwaitNames("Secret/"+s.far, "", "key-x")
	s.expectCleanUp(t, 0)
}

func (s storedSite) loseLedger() []objects.Object {
	ledger := s.List("Secret", "windvane.dev/ledger=$INSTANCE")
	for _, secret := range ledger {
		s.Delete("Secret/" + secret.GetName())
	}
	return ledger
}

// create makes a copy of an object that is gone, with a new UID.
func (s storedSite) create(object objects.Object) {
	object.SetUID("")
	object.SetResourceVersion("")
	object.SetManagedFields(nil)
	_, err := s.Client.ApplyObject(s.Context(), object)
	s.Must(err)
}

func TestStoredLedgerComesBackFromABackup(t *testing.T) {
	t.Parallel()
	s := newStoredSite(suite.Test(t))
	s.populate()
	for _, secret := range s.loseLedger() {
		s.create(secret)
	}
	s.NoWrites(s.engine.Start)
	s.expectCleanUp(t, 1)
}

func TestStoredLedgerIsRewrittenByALiveEngine(t *testing.T) {
	t.Parallel()
	s := newStoredSite(suite.Test(t))
	s.populate()
	s.engine.Start()
	s.Settle()
	key := s.Field("Secret/windvane.$INSTANCE", "data.key")
	s.loseLedger()
	s.Await("Secret/windvane.$INSTANCE", fmt.Sprintf("data: {key: %q}", key))
	s.Await("Secret/windvane.$INSTANCE.site", "")
	s.NoWrites(s.engine.Restart)
}

func TestStoredLedgerThatIsLostHasAWayBack(t *testing.T) {
	t.Parallel()
	s := newStoredSite(suite.Test(t))
	s.populate()
	children := []objects.Object{
		s.Get("ConfigMap/config-a"), s.Get("ConfigMap/" + s.far + "/copy-a"), s.Get("Secret/password-a"),
	}
	// Delete a second parent while the engine is down, so that no pass renders its child again.
	s.Widget("b", "spec: {size: 1}")
	s.engine.Start()
	stray := s.Await("ConfigMap/"+s.far+"/copy-b", "")
	s.Settle()
	s.engine.Stop()
	s.Patch("Widget/b", "metadata: {finalizers: null}")
	s.Delete("Widget/b")
	sent := len(s.endpoint.Calls())
	s.loseLedger()
	s.engine.Start()

	var receipts string
	for key := range s.Get("Widget/a").GetAnnotations() {
		if strings.HasPrefix(key, "windvane.dev/receipts-") {
			receipts = key
		}
	}
	s.AwaitResult("Widget/a", "Failed", receipts, "do not verify")
	if calls := s.endpoint.Calls(); len(calls) != sent {
		t.Errorf("a request followed from receipts that do not verify: %v", calls)
	}

	s.Patch("Widget/a", fmt.Sprintf("metadata: {annotations: {%s: null}}", receipts))
	s.Reconcile("a", "size: 2")
	s.Expect("ConfigMap/config-a", `data: {size: "2"}`)
	s.ExpectKept(children...)
	s.endpoint.AwaitCalls(sent + 1)
	s.NoWrites(s.engine.Restart)

	// The children are now marked with the new ledger's identity, so they are deleted with their parent.
	s.Delete("Widget/a")
	s.AwaitGone("Widget/a")
	s.ExpectAbsent("ConfigMap/" + s.far + "/copy-a")
	s.ExpectUntouched(stray)
}

func TestStoredLedgerOfANewerVersionIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := newStoredSite(suite.Test(t))
	s.populate()
	s.Patch("Secret/windvane.$INSTANCE.site", `stringData: {format: "3"}`)
	s.NoWrites(func() {
		expectOneLine(t, s.Windvane("run", "--configmaps", "-n", "$NS", "--instance", "$INSTANCE"), "format 3",
			"upgrade Windvane")
	})
}
