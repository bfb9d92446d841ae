package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/probe"
	"windvane.dev/windvane/test/process"
)

// replica is an engine behind a proxy of its own.
type replica struct {
	engine *harness.Engine
	proxy  *harness.Proxy
	// process lets faults kill the engine from the proxy's goroutines.
	process atomic.Pointer[process.Process]
}

func (r *replica) kill() { r.process.Load().Kill() }

func (t *trial) addReplicas() {
	failover, confined := t.seed%3 == 0, !t.chance(4)
	t.note("failover %v, confined to its namespaces %v", failover, confined)
	for len(t.replicas) == 0 || failover && len(t.replicas) < 2 {
		r := &replica{engine: t.h.NewEngine(), proxy: t.h.NewProxy()}
		t.replicas = append(t.replicas, r)
		r.engine.Rules, r.engine.User, r.engine.LeaderElect = t.files().Rules, r.proxy.User, failover
		r.engine.Flags = []string{"--max-deletes", strconv.Itoa(maxDeletes)}
		if confined {
			r.engine.Flags = append(r.engine.Flags, "--namespaces", "$NS-home,$NS-away,$NS-fleet")
		}
	}
}

// files returns the engine whose rules directory all replicas read.
func (t *trial) files() *harness.Engine { return t.replicas[0].engine }

// killAll may be called from any goroutine.
func (t *trial) killAll() {
	t.killing.Lock()
	defer t.killing.Unlock()
	for _, r := range t.replicas {
		r.kill()
	}
}

// restartExited restarts the engines that have exited, as a kubelet would.
func (t *trial) restartExited() (started bool) {
	t.killing.Lock()
	defer t.killing.Unlock()
	if !slices.ContainsFunc(t.replicas, func(r *replica) bool { return r.engine.Running() }) {
		t.endLease()
	}
	for i, r := range t.replicas {
		if !r.engine.Running() {
			t.note("start replica %d", i)
			r.engine.Launch()
			r.process.Store(r.engine.Process())
			started = true
		}
	}
	return started
}

// endLease saves the time that it takes for the Lease of a dead leader to expire.
func (t *trial) endLease() {
	if t.files().LeaderElect {
		// If this fails, as it does in an outage, the Lease expires by itself.
		_, _ = t.h.Client.Patch(t.t.Context(), "Lease/windvane."+t.h.Instance, `spec: {holderIdentity: ""}`)
	}
}

// awaitReplicas waits briefly for the engines to become ready. Injected faults may prevent that, which is not an error.
func (t *trial) awaitReplicas() {
	ctx, cancel := context.WithTimeout(t.t.Context(), 5*time.Second)
	defer cancel()
	for _, r := range t.replicas {
		_ = process.Await(ctx, func() error { return probe.Ready(ctx, r.engine.Address) }, r.engine.Process())
	}
}

// leader returns the replica that runs the rules, and its metrics.
func (t *trial) leader() (*replica, probe.Metrics, error) {
	for _, r := range t.replicas {
		metrics, err := probe.Scrape(t.t.Context(), r.engine.Address)
		if err == nil && metrics.Sum("windvane_leader") == 1 {
			return r, metrics, nil
		}
	}
	return nil, nil, errors.New("no replica leads")
}

func (t *trial) awaitLeader() (leader *replica) {
	t.await("a leader", func() (err error) {
		leader, _, err = t.leader()
		return err
	})
	return leader
}

func isHeld(metrics probe.Metrics, rule string) bool {
	return metrics.Sum("windvane_rule_state", "rule="+rule, "state=Held")+
		metrics.Sum("windvane_held_deletes", "rule="+rule) > 0
}

// checkRulesRun returns an error if a rule is held or has not started. It approves what some of them hold back.
func (t *trial) checkRulesRun(approvable []string) error {
	_, metrics, err := t.leader()
	if err != nil {
		return err
	}
	for _, rule := range []string{"keeper", "registrar", "tenants", "notifier", "staged"} {
		isRunning := metrics.Sum("windvane_rule_state", "rule="+rule, "state=Running") == 1
		switch {
		case isHeld(metrics, rule):
			if slices.Contains(approvable, rule) {
				// This fails if the hold has not reached the ledger yet, or has just ended.
				t.approve(rule)
			}
			err = errors.Join(err, fmt.Errorf("held: rule %s", rule))
		case !isRunning && (rule != "keeper" || !t.broken):
			err = errors.Join(err, fmt.Errorf("stopped: rule %s", rule))
		}
	}
	return err
}

// awaitHold waits until the delete guard holds a rule.
func (t *trial) awaitHold(rule string) {
	t.await("the delete guard", func() error {
		_, metrics, err := t.leader()
		if err == nil && !isHeld(metrics, rule) {
			err = fmt.Errorf("rule %s is not held", rule)
		}
		return err
	})
	t.note("%s is held", rule)
}

// approve runs as the admin, so that its write does not count as the engine's.
func (t *trial) approve(rule string) harness.Result {
	result := t.h.Windvane("approve", rule, "--yes", "--instance", "$INSTANCE", "-n", "$NS",
		"--kubeconfig", t.h.Cluster.Admin.Kubeconfig)
	t.note("approve %s: exit status %d", rule, result.Code)
	return result
}

// gapReport matches the errors with which an engine logs that it has lost events.
var gapReport = regexp.MustCompile(`cannot be replayed|had to list again`)

// findLastGap returns the latest time at which an engine may have reported lost events, or zero.
func (t *trial) findLastGap() (last time.Time) {
	// Of the reports that name an object, an engine logs one in this period, and only counts the others.
	const logInterval = 10 * time.Second
	for _, r := range t.replicas {
		for _, line := range r.engine.LogLines("notifier", "ERROR") {
			var entry struct {
				Time   time.Time
				Object string
			}
			if !gapReport.MatchString(line) || json.Unmarshal([]byte(line), &entry) != nil {
				continue
			}
			if entry.Object != "" {
				entry.Time = entry.Time.Add(logInterval)
			}
			if entry.Time.After(last) {
				last = entry.Time
			}
		}
	}
	return last
}
