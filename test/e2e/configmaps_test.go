package e2e

import (
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// putRules applies a ConfigMap that is labelled for an instance, with the rule text under the key "main".
func putRules(h *harness.Test, name, instance, text string) {
	h.Put("ConfigMap/"+name,
		fmt.Sprintf("{metadata: {labels: {windvane.dev/rules: %s}}, data: {main: %q}}", instance, text))
}

func configMapEngine(h *harness.Test) *harness.Engine {
	engine := h.NewEngine()
	engine.Rules, engine.Flags = "", []string{"--configmaps"}
	return engine
}

func TestConfigMapsHoldRulesAndGetEvents(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Widget("a", "spec: {size: 1}")
	putRules(h, "theirs", "another", stampRule("theirs", "1"))
	putRules(h, h.NewNamespace("tenant")+"/tenants", "$INSTANCE", stampRule("tenants", "1"))
	engine := configMapEngine(h)
	engine.Start()

	putRules(h, "rules", "$INSTANCE", stampRule("stamps", "1"))
	awaitStamp(h, "stamps", "1")
	// kubectl describe finds Events by the UID.
	about := fmt.Sprintf("involvedObject: {kind: ConfigMap, name: rules, uid: %q}", h.Get("ConfigMap/rules").GetUID())
	h.AwaitEvent("{type: Normal, "+about+"}", "stamps")
	if all := engine.Status(); len(all) != 1 || !strings.Contains(all["stamps"].Source, "configmap/rules/main") {
		t.Errorf("the rules are %+v", all)
	}

	putRules(h, "rules", "$INSTANCE", stampRule("stamps", "2"))
	awaitStamp(h, "stamps", "2")

	putRules(h, "rules", "$INSTANCE", stampRule("stamps", "${1 +}"))
	h.AwaitEvent("{type: Warning, "+about+"}", "main:14:")
	h.NoWrites(engine.Restart)
	expectStamping(h, "stamps", "2", 2)

	putRules(h, "garbled", "$INSTANCE", "a: 1\nb: ]")
	h.AwaitEvent("{type: Warning, involvedObject: {name: garbled}}", "main:2")
	h.Delete("ConfigMap/garbled")

	child := h.Get("ConfigMap/stamps-a")
	h.Patch("ConfigMap/rules", "metadata: {labels: {windvane.dev/rules: null}}")
	engine.AwaitStatus("stamps", func(s harness.RuleStatus) bool { return s.State == "" || s.State == "Removed" })
	h.Widget("a", "spec: {size: 3}")
	h.Settle()
	h.ExpectUntouched(child)
}

func TestConfigMapsThatCannotBeReadRemoveNoRule(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	h.Widget("a", "spec: {size: 1}")
	putRules(h, "rules", "$INSTANCE", stampRule("r", "1"))
	engine := configMapEngine(h)
	engine.Start()
	awaitStamp(h, "r", "1")

	engine.Kill()
	proxy.Inject(harness.On("GET", "windvane.dev%2Frules", harness.Refuse(403)))
	engine.Launch()
	engine.AwaitLog("cannot read the ConfigMaps")
	expectStamping(h, "r", "1", 2)

	proxy.Heal()
	putRules(h, "rules", "$INSTANCE", stampRule("r", "2"))
	awaitStamp(h, "r", "2")
}

func TestConfigMapsRulesOutliveARunWithoutThem(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	putRules(h, "rules", "$INSTANCE", stampRule("installed", "1"))
	installed := configMapEngine(h)
	installed.Start()
	installed.AwaitState("installed", "Running")
	h.Settle()
	installed.Stop()
	entry := h.Get("Secret/windvane.$INSTANCE.installed")

	h.Run(stampRule("local", "1")).AwaitLog("installed", "came from configmaps")
	h.Widget("a", "spec: {size: 1}")
	awaitStamp(h, "local", "1")
	h.Settle()
	h.ExpectUntouched(entry)
	h.ExpectAbsent("ConfigMap/installed-a")
}
