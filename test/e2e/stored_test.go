package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

var recordStored = flag.Bool("record-stored", false,
	"write the fixture of the newest stored format, if no release has it yet")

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

// record writes all that the engine has stored to a fixture.
func (s storedSite) record(fixture string) {
	text := "# What an engine left in a cluster. Later versions must take it up as it is: never edit this file.\n"
	for _, kind := range []string{"Widget", "Secret", "ConfigMap", "ConfigMap/" + s.far, "Secret/" + s.far, "Lease"} {
		for _, object := range s.List(kind, "") {
			object.SetResourceVersion("")
			document, err := yaml.Marshal(object.Object)
			s.Must(err)
			text += "---\n" + string(document)
		}
	}
	s.Must(os.WriteFile(s.Path(fixture), []byte(text), 0o600))
}

// restore puts a fixture into etcd, and asserts that the engine starts on it with no write.
func (s storedSite) restore(fixture string) {
	stored, err := objects.Parse(s.ReadFile(fixture))
	s.Must(err)
	for _, object := range stored {
		data, err := object.MarshalJSON()
		s.Must(err)
		// Only the keys of custom resources begin with their group.
		group := strings.TrimPrefix(object.GroupVersionKind().Group, "coordination.k8s.io")
		key := path.Join(group, strings.ToLower(object.GetKind())+"s", object.GetNamespace(), object.GetName())
		s.Must(s.Cluster.Restore(s.Context(), key, data))
	}
	writes := s.During(func() {
		s.engine.Start()
		s.AwaitAtLeast("a pass", 1, func() int { return s.engine.Passes("site") })
	}).Writes()
	// The published status is not stored state, so the fixture has none.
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

// populateFormat2 makes the engine store what format 2 adds: held deletes, marks with a UID and with adopted managers,
// the IDs of finalized objects, and the checkpoint of hooks and ticks.
func (s storedSite) populateFormat2() {
	s.Put("ConfigMap/list", "data: {keys: 'x,y'}")
	putRules(s.Test, "more-rules", "$INSTANCE", harness.Rule("keys", `
watch: {apiVersion: v1, kind: ConfigMap, namespace: `+s.Namespace+`, name: shared}
deleteLimit: 0
every: 24h
related: {list: {apiVersion: v1, kind: ConfigMap, name: list}}
actions:
  - name: key
    forEach: commaList(related.list.data.keys)
    create:
      apiVersion: v1
      kind: Secret
      metadata: {namespace: `+s.far+`, name: "key-${item}"}
      stringData: {value: "${random(8)}"}
  - name: taken
    adopt: {managers: [helm]}
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: taken}, data: {a: b}}
hooks: {deleted: [{log: gone}]}
`))
	s.Put("ConfigMap/shared", "data: {user: nobody}")
	putRules(s.Test, "rules", "$INSTANCE", storedRule(s.Namespace, s.far))
	s.engine.Start()
	s.Await("Secret/"+s.far+"/key-y", "")
	s.Reconcile("b", "size: 2")
	s.Delete("Widget/b")
	s.AwaitGone("Widget/b")
	s.Reconcile("a", "size: 1")
	s.Put("ConfigMap/list", "data: {keys: x}")
	s.engine.AwaitState("keys", "Held")
	s.Settle()
	s.engine.Stop()
}

func TestStoredFixtureOfFormat2IsTakenUpWithItsHold(t *testing.T) {
	t.Parallel()
	s := newStoredSite(suite.Test(t).Neighbour(t, "fixture2"))
	if *recordStored {
		s.populateFormat2()
		s.record(storedFormat2)
		return
	}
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

func TestStoredLedgerComesBackFromABackup(t *testing.T) {
	t.Parallel()
	s := newStoredSite(suite.Test(t))
	s.populate()
	for _, secret := range s.loseLedger() {
		secret.SetUID("")
		secret.SetResourceVersion("")
		secret.SetManagedFields(nil)
		_, err := s.Client.ApplyObject(s.Context(), secret)
		s.Must(err)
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
