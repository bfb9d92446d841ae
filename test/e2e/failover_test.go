package e2e

import (
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestANewLeaderPrunesNothingByAStaleParent(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.NewProxy()
	h.Widget("a", "spec: {names: [first]}")
	leader, standby := h.NewEngine(harness.WidgetRule("r", `
actions:
  - name: each
    forEach: object.spec.names
    apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${item}"}}
`)), h.NewEngine()
	standby.User, standby.Rules = proxy.User, leader.Rules
	leader.LeaderElect, standby.LeaderElect = true, true
	leader.Start()
	h.AwaitNames("ConfigMap", "windvane.dev/instance", "first")
	standby.Start()
	h.Settle()

	proxy.HoldWatches("widgets")
	h.Widget("a", "spec: {names: [first, second]}")
	children := h.AwaitNames("ConfigMap", "windvane.dev/instance", "first second")
	leader.Stop()
	h.AwaitAtLeast("a pass of the new leader", 1, func() int { return standby.Passes("r") })
	h.Settle()
	h.ExpectKept(children...)
}

// The rule is added and removed while the standby's cache of the ledger is stale.
func TestNewLeaderReleasesARuleThatItNeverSawInTheLedger(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.NewProxy()
	leader, standby := h.NewEngine(harness.WidgetRule("other", "")), h.NewEngine()
	leader.LeaderElect = true
	leader.Start()
	leader.AwaitState("other", "Running")
	standby.LeaderElect, standby.Rules, standby.User = true, leader.Rules, proxy.User
	standby.Start()
	h.Settle()
	proxy.HoldWatches()

	h.Widget("a", "")
	leader.Load(harness.Rule("brief",
		"watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}\nfinalizer: {name: test.example/brief}"))
	h.Await("Widget/a", `metadata: {finalizers: [test.example/brief]}`)
	leader.RemoveFile("brief.yaml")
	leader.AwaitState("brief", "Removed")
	leader.Stop()
	proxy.Heal()
	h.Await("Widget/a", `metadata: {finalizers: null}`)
}
