package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// The tests in this file follow the procedures of docs/guides/backup.md.

func TestBackupOfPasswordsWithoutTheLedger(t *testing.T) {
	t.Parallel()
	h := suite.Isolated(t, controlplane.Options{NoControllers: true})
	engine := h.Run(h.ReadFile("examples/password/rule.yaml"))
	h.AwaitKind("Password")
	for name, tool := range map[string]restorer{"kubectl": kubectlCreate, "velero": velero} {
		parent := h.Put("Password/"+name, "spec: {}")
		backup := h.Await("Secret/"+name, "")
		engine.Stop()
		lose(h, append(ledgerOf(h), backup, parent)...)
		restored := tool.restore(h, backup)
		engine.Start()
		parent = tool.restore(h, parent)[0]
		h.Await("Secret/"+name, fmt.Sprintf("{metadata: {%s}, data: {password: %q}}",
			harness.OwnedBy(parent), objects.Field(backup, "data.password")))
		h.NoWrites(engine.Restart)
		h.ExpectKept(restored...)

		h.Patch("Password/"+name, "spec: {version: 2}")
		h.AwaitReplaced(restored[0])
	}
}

// backUp returns the users' objects of a storedSite, with the parent first.
func (s storedSite) backUp() []objects.Object {
	return []objects.Object{
		s.Get("Widget/a"), s.Get("Secret/password-a"), s.Get("ConfigMap/config-a"),
		s.Get("ConfigMap/" + s.far + "/copy-a"), s.Get("ConfigMap/shared"),
	}
}

// expectTakenBack starts the engine after a restore. It asserts that no object is made again and no request repeated,
// and that all is cleaned up with the parent.
func (s storedSite) expectTakenBack(t *testing.T, restored []objects.Object) {
	t.Helper()
	calls := len(s.endpoint.Calls())
	s.engine.Start()
	s.AwaitResult("Widget/a", "Reconciled")
	s.NoWrites(s.engine.Restart)
	s.ExpectKept(restored...)
	awaitFailing(s.engine, "site", 0)
	s.expectCleanUp(t, calls)
}

func TestBackupOfANamespace(t *testing.T) {
	t.Parallel()
	for name, tool := range map[string]restorer{"kubectl": kubectlCreate, "Velero": velero} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStoredSite(suite.Test(t))
			s.populate()
			// The child in the other namespace is neither lost nor restored.
			backup := slices.DeleteFunc(s.backUp(), func(o objects.Object) bool { return o.GetNamespace() == s.far })
			survivor := s.Get("ConfigMap/" + s.far + "/copy-a")
			slices.Reverse(backup)
			lose(s.Test, backup...)
			slices.Reverse(backup)
			s.expectTakenBack(t, append(tool.restore(s.Test, backup...), survivor))
		})
	}
}

func TestBackupOfAWholeCluster(t *testing.T) {
	t.Parallel()
	clusters := suite.Isolated(t, controlplane.Options{})
	moveTo := func(t *testing.T, withLedger bool) (storedSite, []objects.Object) {
		old := newStoredSite(suite.Test(t))
		old.populate()
		s := newStoredSite(clusters.Neighbour(t, old.Namespace))
		velero.restore(s.Test, old.Get("ConfigMap/rules"))
		if withLedger {
			velero.restore(s.Test, ledgerOf(old.Test)...)
		}
		return s, velero.restore(s.Test, old.backUp()...)
	}
	t.Run("with the ledger", func(t *testing.T) {
		t.Parallel()
		s, restored := moveTo(t, true)
		s.expectTakenBack(t, restored)
	})
	t.Run("without the ledger", func(t *testing.T) {
		t.Parallel()
		s, restored := moveTo(t, false)
		s.engine.Start()
		s.AwaitResult("Widget/a", "Failed", "do not verify")
		s.endpoint.ExpectCalls()
		for key := range restored[0].GetAnnotations() {
			if strings.HasPrefix(key, "windvane.dev/receipts-") {
				s.Patch("Widget/a", fmt.Sprintf("metadata: {annotations: {%s: null}}", key))
			}
		}
		s.AwaitResult("Widget/a", "Reconciled")
		s.endpoint.AwaitCalls(1)
		s.ExpectKept(restored...)
		s.Delete("Widget/a")
		awaitAllGone(s.Test, restored[:4]...)
	})
}

func TestBackupOfEtcd(t *testing.T) {
	t.Parallel()
	hub := suite.Isolated(t, controlplane.Options{NoControllers: true})
	spoke := suite.Test(t).Neighbour(t, hub.Namespace)
	p := &hubAndSpoke{hub: hub, spoke: spoke, proxy: spoke.NewProxy()}
	p.connect("spoke", "$NS")
	engine := hub.Run(harness.Rule("parts", remoteParts))
	hub.Reconcile("edited", "cluster: spoke, parts: [older]")
	hub.Settle()
	hub.Must(hub.Cluster.Snapshot())

	// A running engine goes back with the cluster.
	hub.Reconcile("edited", "parts: [newer]")
	hub.Reconcile("created", "cluster: spoke, parts: [created]")
	hub.Must(hub.Cluster.RestoreSnapshot(hub.Context()))
	spoke.AwaitNames("ConfigMap", "", "older")

	// A parent that is created again while the engine is stopped keeps its remote children.
	parent := hub.Reconcile("created", "cluster: spoke, parts: [created]")
	children := spoke.AwaitNames("ConfigMap", "", "older created")
	engine.Stop()
	hub.Must(hub.Cluster.RestoreSnapshot(hub.Context()))
	kubectlCreate.restore(hub, parent)
	engine.Start()
	hub.AwaitResult("Widget/created", "Reconciled")
	spoke.Settle()
	spoke.ExpectKept(children...)
}
