package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// The three engines share one restore, which takes seconds.
func TestEnginesNoticeThatEtcdWasRestored(t *testing.T) {
	t.Parallel()
	lone := suite.Isolated(t, controlplane.Options{NoControllers: true})
	pair, late := lone.Neighbour(t, "pair"), lone.Neighbour(t, "late")
	proxy := late.UseProxy()
	rule := stampRule("r", "1") + `
    - name: extra
      when: object.spec.size == 2
      apply: {apiVersion: test.example/v1, kind: Gadget, metadata: {name: extra}}`
	loneEngine := lone.Run(rule)
	late.Run(rule)
	leader, standby := pair.NewEngine(rule), pair.NewEngine()
	leader.LeaderElect, standby.LeaderElect, standby.Rules = true, true, leader.Rules
	leader.Start()
	leader.AwaitState("r", "Running")
	standby.Start()
	all := []*harness.Test{lone, pair, late}
	for _, h := range all {
		expectStamping(h, "r", "1", 1)
	}
	lone.Must(lone.Cluster.Snapshot())

	const lostWrites = 150
	churn := func(count int) {
		for i := range count {
			lone.Put("ConfigMap/churn", fmt.Sprintf(`data: {count: "%d"}`, i))
		}
	}
	churn(lostWrites)
	for _, h := range all {
		expectStamping(h, "r", "1", 2)
		h.Await("Gadget/extra", "")
	}
	loneEngine.Load(strings.Replace(rule, `stamp: "1"`, `stamp: "2"`, 1))
	awaitStamp(lone, "r", "2")
	revision := loneEngine.Status()["r"].Revision
	proxy.Inject(harness.On("", "", harness.Drop))
	// The leader does not return, so the standby takes over once the restored Lease has expired.
	leader.Kill()
	lone.Must(lone.Cluster.RestoreSnapshot(t.Context()))

	// The engine that led all along writes again what the cluster, its ledger and its status have lost.
	lone.Await("ConfigMap/r-a", `data: {stamp: "2", size: "1"}`)
	loneEngine.AwaitLog("gone backwards")
	awaitInLedger(lone, `"kind":"Gadget"`)
	awaitInLedger(lone, `"goodRevision":"`+revision+`"`)
	loneEngine.AwaitStatus("r", func(status harness.RuleStatus) bool { return status.Revision == revision })
	expectStamping(lone, "r", "2", 3)

	expectStamping(pair, "r", "1", 3)

	// This engine is cut off until the cluster has passed the resourceVersion that its watches had reached.
	late.Widget("a", "spec: {size: 3}")
	churn(2 * lostWrites)
	proxy.Heal()
	late.Await("ConfigMap/r-a", `data: {size: "3"}`)
}

// ledgerText returns the decoded content of the instance's ledger.
func ledgerText(h *harness.Test) string {
	var text []byte
	for _, secret := range h.List("Secret", "windvane.dev/ledger") {
		data, _ := secret.Object["data"].(map[string]any)
		for _, value := range data {
			decoded, err := base64.StdEncoding.DecodeString(fmt.Sprint(value))
			h.Must(err)
			text = append(text, decoded...)
		}
	}
	return string(text)
}

func awaitInLedger(h *harness.Test, text string) {
	h.Eventually("the ledger", func() error {
		if !strings.Contains(ledgerText(h), text) {
			return fmt.Errorf("it lacks %s", text)
		}
		return nil
	})
}
