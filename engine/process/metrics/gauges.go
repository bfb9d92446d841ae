package metrics

import (
	"maps"

	"github.com/prometheus/client_golang/prometheus"
)

// Gauges is what the engine holds at the moment of a scrape.
type Gauges struct {
	// QueueDepth, Objects and Failing go by rule.
	QueueDepth, ActiveWorkers, Objects, Failing map[string]int
	// CacheObjects goes by resource.
	CacheObjects map[string]int
	Watches      int
}

// Observe sets the function that each scrape calls for the gauges, from its own goroutine.
func (m *Metrics) Observe(observe func() Gauges) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.observe = observe
}

func (m *Metrics) collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	states, observe := maps.Clone(m.states), m.observe
	m.mu.Unlock()

	send := func(about *prometheus.Desc, value int, labels ...string) {
		metric, err := prometheus.NewConstMetric(about, prometheus.GaugeValue, float64(value), labels...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(about, err)
		}
		out <- metric
	}
	sendEach := func(name, help, label string, values map[string]int) {
		about := prometheus.NewDesc(name, help, []string{label}, nil)
		for key, value := range values {
			send(about, value, key)
		}
	}
	about := prometheus.NewDesc("windvane_rule_state", "1 for the state that a rule is in.", []string{ruleLabel, "state"}, nil)
	for rule, state := range states {
		send(about, 1, rule, state)
	}
	gauges := observe()
	sendEach("windvane_queue_depth", "Objects that wait for a pass.", ruleLabel, gauges.QueueDepth)
	sendEach("windvane_active_workers", "Work items that are being processed.", ruleLabel, gauges.ActiveWorkers)
	sendEach("windvane_objects", "Objects that a rule matches.", ruleLabel, gauges.Objects)
	sendEach("windvane_failing_objects", "Objects whose last pass failed.", ruleLabel, gauges.Failing)
	sendEach("windvane_cache_objects", "Objects in the caches.", "resource", gauges.CacheObjects)
	send(prometheus.NewDesc("windvane_watches", "Watches on API servers.", nil, nil), gauges.Watches)
}
