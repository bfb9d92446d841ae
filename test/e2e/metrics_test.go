package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/probe"
)

func TestMetricsTellWhatEachRuleDoes(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(stampRule("r", "1"), harness.WidgetRule("failing", "actions: [{fail: never}]"))
	engine.WriteRule(harness.Rule("late", "watch: {apiVersion: $GROUP/v1, kind: Late}\nactions: [{log: seen}]"))
	engine.AwaitState("late", "Waiting")
	h.Widget("zebra", "spec: {size: 1}")
	h.Widget("yak", "spec: {size: 1}")
	for series, want := range map[string]float64{
		"windvane_rule_state rule=r state=Running":         1,
		"windvane_rule_state rule=late state=Waiting":      1,
		"windvane_passes_total rule=r result=Reconciled":   2,
		"windvane_passes_total rule=failing result=Failed": 2,
		"windvane_pass_duration_seconds rule=r":            2,
		"windvane_writes_total rule=r":                     2,
		"windvane_objects rule=r":                          2,
		"windvane_queue_depth rule=r":                      0,
		"windvane_leader":                                  1,
	} {
		h.Eventually(series, func() error {
			words := strings.Fields(series)
			if metrics := engine.Metrics(); metrics[words[0]] == nil || metrics.Sum(words[0], words[1:]...) != want {
				return fmt.Errorf("want %v, got %v", want, metrics[words[0]])
			}
			return nil
		})
	}
	engine.AwaitStatus("r", func(s harness.RuleStatus) bool { return s.Objects == 2 && s.Children == 2 })
	metrics, manual := engine.Metrics(), h.ReadFile("docs/reference/monitoring.md")
	if metrics.Sum("windvane_cache_objects") < 4 || metrics.Sum("windvane_watches") < 2 {
		t.Errorf("got %v and %v", metrics["windvane_cache_objects"], metrics["windvane_watches"])
	}
	for name, family := range metrics {
		if strings.Contains(family.String(), "zebra") {
			t.Errorf("%s names an object", name)
		}
		if strings.HasPrefix(name, "windvane_") && !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("docs/reference/monitoring.md lacks %s", name)
		}
	}

	engine.RemoveFile("failing.yaml")
	h.Eventually("the series of a removed rule to go", func() error {
		metrics := engine.Metrics()
		if metrics.Sum("windvane_passes_total", "rule=failing")+metrics.Sum("windvane_rule_state", "rule=failing") > 0 {
			return fmt.Errorf("got %v", metrics["windvane_rule_state"])
		}
		return nil
	})
	engine.Stop()
	for line := range strings.Lines(engine.Log()) {
		var record struct{ Time, Level, Msg string }
		err := json.Unmarshal([]byte(line), &record)
		if err != nil || record.Time == "" || record.Level == "" || record.Msg == "" {
			t.Errorf("this line is no JSON record: %s", line)
		}
	}
}

func TestHealthComesBeforeReadiness(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	proxy.Inject(harness.On("", "/secrets", harness.Stall))
	engine := h.NewEngine(stampRule("r", "1"))
	engine.Launch()
	get := func(path string) error {
		_, err := probe.Get(h.Context(), engine.Address, path)
		return err
	}
	h.Eventually("/healthz", func() error { return get("/healthz") })
	for path, want := range map[string]string{"/readyz": "503", "/debug/pprof/heap": "404"} {
		if err := get(path); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s returns %v, want %s", path, err, want)
		}
	}
	engine.Stop()
}

// A rule that cannot run must not block a rollout of the engine's Deployment.
func TestReadinessNeedsNoRuleToRun(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.NewEngine(stampRule("broken", "${1 +}"),
		harness.Rule("late", "watch: {apiVersion: $GROUP/v1, kind: Late}\nactions: [{log: seen}]"))
	engine.Start()
	engine.AwaitState("broken", "Invalid")
	engine.AwaitState("late", "Waiting")
}

func TestTextLogHasALineForEachThingDone(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.NewEngine(stampRule("stamps", "1"))
	engine.Flags = []string{"--log-format=text"}
	engine.Start()
	expectStamping(h, "stamps", "1", 1)
	expectStamping(h, "stamps", "1", 2)
	h.Settle()
	if lines := engine.LogLines("stamps: ", "ConfigMap", "stamps-a"); len(lines) != 2 {
		t.Errorf("want a line for each of two writes, got %q", lines)
	}
}
