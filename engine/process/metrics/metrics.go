// Package metrics holds the engine's Prometheus metrics, and serves them together with its health endpoints. No metric
// is labelled by object, so the number of series does not grow with the cluster.
package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const ruleLabel = "rule"

// Metrics is one engine's registry. It is safe for concurrent use.
type Metrics struct {
	registry                     *prometheus.Registry
	passes, writes, hooksDropped *prometheus.CounterVec
	duration                     *prometheus.HistogramVec
	leader                       prometheus.Gauge

	mu      sync.Mutex
	states  map[string]string
	observe func() Gauges
}

// New returns a registry with the metrics of the engine, the Go runtime and the process.
func New() *Metrics {
	m := &Metrics{
		registry: prometheus.NewRegistry(),
		states:   map[string]string{},
		observe:  func() Gauges { return Gauges{} },
	}
	with := promauto.With(m.registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m.passes = counter("windvane_passes_total", "Passes that have ended, by their result.", ruleLabel, "result")
	m.writes = counter("windvane_writes_total", "Writes that a rule has made, by verb.", ruleLabel, "verb")
	m.hooksDropped = counter("windvane_hooks_dropped_total",
		"Events whose hooks will never run. A gap of unknown size counts as one.", ruleLabel)
	m.duration = with.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "windvane_pass_duration_seconds",
		Help:    "How long a pass takes.",
		Buckets: []float64{.001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 30},
	}, []string{ruleLabel})
	m.leader = with.NewGauge(prometheus.GaugeOpts{
		Name: "windvane_leader",
		Help: "1 if this replica runs the rules, 0 if it stands by.",
	})
	m.registry.MustRegister(
		prometheus.CollectorFunc(m.collect),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return m
}

// SetState sets a rule's state. The series of its previous state disappears.
func (m *Metrics) SetState(rule, state string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.states[rule] = state
	// Create the counter at zero, because rate() cannot see the increase with which a series first appears.
	m.hooksDropped.WithLabelValues(rule)
}

// Pass counts a finished pass, and records its duration.
func (m *Metrics) Pass(rule, result string, took time.Duration) {
	m.passes.WithLabelValues(rule, result).Inc()
	m.duration.WithLabelValues(rule).Observe(took.Seconds())
}

// Write counts a write.
func (m *Metrics) Write(rule, verb string) { m.writes.WithLabelValues(rule, verb).Inc() }

// HookDropped counts an event whose hook will not run.
func (m *Metrics) HookDropped(rule string) { m.hooksDropped.WithLabelValues(rule).Inc() }

// SetLeader records whether this replica is the leader.
func (m *Metrics) SetLeader(leads bool) {
	if leads {
		m.leader.Set(1)
	} else {
		m.leader.Set(0)
	}
}

// Forget deletes all series of a rule that has been removed.
func (m *Metrics) Forget(rule string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.states, rule)
	for _, series := range []*prometheus.MetricVec{
		m.passes.MetricVec, m.writes.MetricVec, m.hooksDropped.MetricVec, m.duration.MetricVec,
	} {
		series.DeletePartialMatch(prometheus.Labels{ruleLabel: rule})
	}
}
