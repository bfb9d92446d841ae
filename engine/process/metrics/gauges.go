package metrics

import (
	"maps"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	ruleState       = describe("windvane_rule_state", "1 for the state that a rule is in.", ruleLabel, "state")
	queueDepth      = describe("windvane_queue_depth", "Objects that wait for a pass.", ruleLabel)
	activeWorkers   = describe("windvane_active_workers", "Work items that are being processed.", ruleLabel)
	objects         = describe("windvane_objects", "Objects that a rule matches.", ruleLabel)
	failingObjects  = describe("windvane_failing_objects", "Objects whose last pass failed.", ruleLabel)
	waitingObjects  = describe("windvane_waiting_objects", "Objects whose last pass waits or finalizes.", ruleLabel)
	stalledObjects  = describe("windvane_stalled_objects", "Objects whose wait has passed its timeout.", ruleLabel)
	notReadyObjects = describe("windvane_not_ready_objects", "Reconciled objects that are not Ready.", ruleLabel)
	heldDeletes     = describe("windvane_held_deletes", "Deletes that the delete guard holds back.", ruleLabel)
	cacheObjects    = describe("windvane_cache_objects", "Objects in the caches.", "resource")
	watches         = describe("windvane_watches", "Watches on API servers.")
	requestLimit    = describe("windvane_request_limit", "Concurrent requests that an API server has room for.", "cluster")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// Gauges holds the values that are read from the engine at each scrape.
type Gauges struct {
	// Rules is keyed by the name of the rule.
	Rules map[string]RuleGauges
	// CacheObjects is keyed by resource.
	CacheObjects map[string]int
	Watches      int
	// RequestLimits is keyed by the name of the cluster, which is empty for the engine's own.
	RequestLimits map[string]int
}

// RuleGauges holds the gauges of one rule.
type RuleGauges struct {
	// QueueDepth and ActiveWorkers must be read at the same instant, so that a scrape in which both are zero proves
	// that the rule has no work.
	QueueDepth, ActiveWorkers int
	// Running reports whether the rule has an active revision. The other gauges are exported only if it has.
	Running                                                   bool
	Objects, Failing, Waiting, Stalled, NotReady, HeldDeletes int
}

// Observe sets the function that supplies the gauges. Each scrape calls it on the scrape's own goroutine.
func (m *Metrics) Observe(observe func() Gauges) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.observe = observe
}

func (m *Metrics) collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	states, observe := maps.Clone(m.states), m.observe
	m.mu.Unlock()

	send := func(desc *prometheus.Desc, value int, labels ...string) {
		metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		out <- metric
	}
	for rule, state := range states {
		send(ruleState, 1, rule, state)
	}
	gauges := observe()
	for rule, values := range gauges.Rules {
		send(queueDepth, values.QueueDepth, rule)
		send(activeWorkers, values.ActiveWorkers, rule)
		if values.Running {
			send(objects, values.Objects, rule)
			send(failingObjects, values.Failing, rule)
			send(waitingObjects, values.Waiting, rule)
			send(stalledObjects, values.Stalled, rule)
			send(notReadyObjects, values.NotReady, rule)
			send(heldDeletes, values.HeldDeletes, rule)
		}
	}
	for resource, count := range gauges.CacheObjects {
		send(cacheObjects, count, resource)
	}
	for cluster, limit := range gauges.RequestLimits {
		send(requestLimit, limit, cluster)
	}
	send(watches, gauges.Watches)
}
