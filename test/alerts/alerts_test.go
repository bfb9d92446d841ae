//go:build promtool

package alerts

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/test/build"
)

// ruleFile is a file of Prometheus rules, and the spec of a PrometheusRule.
type ruleFile struct {
	Groups []ruleGroup `json:"groups"`
}

type ruleGroup struct {
	Name  string `json:"name"`
	Rules []rule `json:"rules"`
}

type rule struct {
	Alert  string `json:"alert,omitempty"`
	Record string `json:"record,omitempty"`
	Expr   string `json:"expr"`
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// render decodes one template of the chart, for the release wv in the namespace ops.
func render[T any](t *testing.T, template string) (rendered T) {
	t.Helper()
	helm, err := build.Helm(t.Context(), os.Stderr)
	must(t, err)
	cmd := exec.CommandContext(t.Context(), helm, "template", "wv", "../../charts/windvane", "-n", "ops",
		"--set", "alerts.enabled=true,dashboard.enabled=true", "--show-only", "templates/"+template)
	cmd.Stderr = os.Stderr
	text, err := cmd.Output()
	must(t, err)
	must(t, yaml.Unmarshal(text, &rendered))
	return rendered
}

// promtool runs promtool in a folder that holds some files.
func promtool(t *testing.T, files map[string][]byte, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("WINDVANE_PROMTOOL"), "promtool"), args...)
	cmd.Dir = t.TempDir()
	for name, data := range files {
		must(t, os.WriteFile(filepath.Join(cmd.Dir, name), data, 0o600))
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %v\n%s", cmd, err, output)
	}
}

func TestEveryAlertFiresWhenItShould(t *testing.T) {
	spec := render[struct{ Spec json.RawMessage }](t, "alerts.yaml").Spec
	cases, err := os.ReadFile("testdata/cases.yaml")
	must(t, err)
	promtool(t, map[string][]byte{"alerts.yaml": spec, "cases.yaml": cases}, "test", "rules", "cases.yaml")

	var tested struct {
		Tests []struct {
			Checks []struct {
				Alert    string            `json:"alertname"`
				Expected []json.RawMessage `json:"exp_alerts"`
			} `json:"alert_rule_test"`
		}
	}
	must(t, yaml.Unmarshal(cases, &tested))
	fires := map[string]bool{}
	for _, test := range tested.Tests {
		for _, check := range test.Checks {
			fires[check.Alert] = fires[check.Alert] || len(check.Expected) > 0
		}
	}
	var shipped ruleFile
	must(t, json.Unmarshal(spec, &shipped))
	for _, r := range shipped.Groups[0].Rules {
		if !fires[r.Alert] {
			t.Errorf("testdata/cases.yaml has no case in which %s fires", r.Alert)
		}
	}
}

func TestEveryQueryOfTheDashboardParses(t *testing.T) {
	data := render[struct{ Data map[string]string }](t, "dashboard.yaml").Data
	var dashboard struct{ Panels []struct{ Targets []rule } }
	must(t, json.Unmarshal([]byte(data["windvane.json"]), &dashboard))
	group := ruleGroup{Name: "dashboard"}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			expr := strings.ReplaceAll(target.Expr, "$__rate_interval", "5m")
			group.Rules = append(group.Rules, rule{Record: "query", Expr: expr})
		}
	}
	if len(group.Rules) == 0 {
		t.Fatal("the dashboard has no query")
	}
	for i := range group.Rules {
		group.Rules[i].Record += strings.Repeat("_", i) // promtool refuses rules of the same name.
	}
	file, err := json.Marshal(ruleFile{Groups: []ruleGroup{group}})
	must(t, err)
	promtool(t, map[string][]byte{"queries.yaml": file}, "check", "rules", "queries.yaml")
}
