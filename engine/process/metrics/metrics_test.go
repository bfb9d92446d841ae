package metrics

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

func scrape(m *Metrics) string {
	recorder := httptest.NewRecorder()
	handler := promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
	handler.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/", nil))
	return recorder.Body.String()
}

func TestARuleHasOneStateAndLeavesNoSeries(t *testing.T) {
	m := New()
	for _, rule := range []string{"gone", "kept"} {
		m.SetState(rule, "Waiting")
		m.SetState(rule, "Running")
		m.Pass(rule, "Reconciled", time.Second)
		m.Write(rule, "apply")
	}
	m.Forget("gone")
	m.SetLeader(true)
	m.Observe(func() Gauges {
		return Gauges{Rules: map[string]RuleGauges{"kept": {QueueDepth: 3, ActiveWorkers: 4}}, Watches: 2}
	})
	text := scrape(m)
	for _, line := range []string{
		`windvane_rule_state{rule="kept",state="Running"} 1`,
		`windvane_passes_total{result="Reconciled",rule="kept"} 1`,
		`windvane_pass_duration_seconds_sum{rule="kept"} 1`,
		`windvane_writes_total{rule="kept",verb="apply"} 1`,
		`windvane_hooks_dropped_total{rule="kept"} 0`,
		`windvane_queue_depth{rule="kept"} 3`,
		`windvane_active_workers{rule="kept"} 4`,
		`windvane_watches 2`,
		`windvane_leader 1`,
	} {
		if !strings.Contains(text, line+"\n") {
			t.Errorf("there is no line %s", line)
		}
	}
	if strings.Contains(text, `"gone"`) || strings.Contains(text, `"Waiting"`) {
		t.Errorf("a stale series is left:\n%s", text)
	}
}
