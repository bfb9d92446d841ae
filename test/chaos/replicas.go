package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/probe"
	"windvane.dev/windvane/test/process"
)

const (
	// maxDeletes is low enough for the delete guard to hold a change that reaches all the customers.
	maxDeletes = 4
	// gracePeriod is how long a replica may take to become ready or to exit, before the trial goes on regardless.
	gracePeriod = 5 * time.Second
)

// replica is an engine behind a proxy of its own.
type replica struct {
	engine *harness.Engine
	proxy  *harness.Proxy
	// process lets faults kill the engine from the proxy's goroutines.
	process atomic.Pointer[process.Process]
}

func (r *replica) kill() { r.process.Load().Kill() }

// terminate sends SIGTERM, and kills the engine if it outlasts the grace period.
func (r *replica) terminate() {
	running := r.process.Load()
	running.Signal(syscall.SIGTERM)
	select {
	case <-running.Done():
	case <-time.After(gracePeriod):
		running.Kill()
	}
}

// engines runs the replicas of a trial's instance, as a Deployment and a kubelet would.
type engines struct {
	api *client
	// all never changes. With a standby it has a third replica, which runs only during a rolling update.
	all []*replica
	// wanted holds those that should run, the oldest first.
	wanted []*replica
	// down is the number of steps for which killed engines are not restarted.
	down int
	// killing keeps a replica from being restarted while killAll has yet to kill another.
	killing sync.Mutex
}

func newEngines(api *client, s setup) *engines {
	e := &engines{api: api}
	replicas, wanted := 1, 1
	if s.failover {
		replicas, wanted = 3, 2
	}
	flags := append(s.source.flags(), "--max-deletes", strconv.Itoa(maxDeletes))
	if s.confined {
		flags = append(flags, "--namespaces", "$NS-home,$NS-away,$NS-fleet")
	}
	for range replicas {
		r := &replica{engine: api.h.NewEngine(), proxy: api.h.NewProxy()}
		e.all = append(e.all, r)
		r.proxy.IncludeStatusWrites()
		r.engine.Rules, r.engine.Flags = e.files().Rules, flags
		r.engine.Env = []string{"GOGC=200"} // Most processes live for seconds, so this saves CPU and costs little memory.
		r.engine.User, r.engine.LeaderElect = r.proxy.User, s.failover
	}
	e.wanted = slices.Clone(e.all[:wanted])
	api.h.Put("Secret/remote", fmt.Sprintf("stringData: {kubeconfig: %q}", api.h.ReadFile(e.all[0].proxy.User.Kubeconfig)))
	return e
}

// files returns the engine whose rules directory all replicas read.
func (e *engines) files() *harness.Engine { return e.all[0].engine }

// killAll may be called from any goroutine.
func (e *engines) killAll() {
	e.killing.Lock()
	defer e.killing.Unlock()
	for _, r := range e.all {
		r.kill()
	}
}

func (e *engines) anyRuns() bool {
	return slices.ContainsFunc(e.all, func(r *replica) bool { return r.engine.Running() })
}

// restartExited starts the wanted engines that do not run.
func (e *engines) restartExited() (started bool) {
	e.killing.Lock()
	defer e.killing.Unlock()
	if !e.anyRuns() {
		e.endLease()
	}
	for _, r := range e.wanted {
		if !r.engine.Running() {
			e.api.note("start the replica at %s", r.engine.Address)
			r.engine.Launch()
			r.process.Store(r.engine.Process())
			started = true
		}
	}
	return started
}

// roll replaces each replica, and calls meanwhile before it ends one. With leader election, a new replica starts before
// an old one ends.
func (e *engines) roll(meanwhile func()) {
	e.api.note("replace the replicas")
	for _, old := range slices.Clone(e.wanted) {
		spare := slices.IndexFunc(e.all, func(r *replica) bool { return !slices.Contains(e.wanted, r) })
		if spare >= 0 {
			e.wanted = append(e.wanted, e.all[spare])
			e.restartExited()
			e.awaitReady()
			e.wanted = e.wanted[1:]
		}
		meanwhile()
		old.terminate()
	}
}

// endLease saves the time that it takes for the Lease of a dead leader to expire.
func (e *engines) endLease() {
	if h := e.api.h; e.files().LeaderElect {
		// If this fails, as it does in an outage, the Lease expires by itself.
		_, _ = h.Client.Patch(h.Context(), "Lease/windvane."+h.Instance, `spec: {holderIdentity: ""}`)
	}
}

// awaitReady waits briefly for the engines to become ready. Injected faults may prevent that, which is not an error.
func (e *engines) awaitReady() {
	ctx, cancel := context.WithTimeout(e.api.h.Context(), gracePeriod)
	defer cancel()
	for _, r := range e.wanted {
		_ = process.Await(ctx, func() error { return probe.Ready(ctx, r.engine.Address) }, r.engine.Process())
	}
}

// leader returns the replica that runs the rules, and its metrics.
func (e *engines) leader() (*replica, probe.Metrics, error) {
	for _, r := range e.wanted {
		metrics, err := probe.Scrape(e.api.h.Context(), r.engine.Address)
		if err == nil && metrics.Sum("windvane_leader") == 1 {
			return r, metrics, nil
		}
	}
	return nil, nil, errors.New("no replica leads")
}

func hasState(metrics probe.Metrics, rule, state string) bool {
	return metrics.Sum("windvane_rule_state", "rule="+rule, "state="+state) == 1
}

func isHeld(metrics probe.Metrics, rule string) bool {
	return hasState(metrics, rule, "Held") || metrics.Sum("windvane_held_deletes", "rule="+rule) > 0
}

// approveHeld approves what these rules hold back, if anything.
func (e *engines) approveHeld(rules []string) {
	_, metrics, _ := e.leader() // With no leader, nothing is known to be held.
	for _, rule := range rules {
		if isHeld(metrics, rule) {
			// This fails if the hold has not reached the ledger yet, or has just ended.
			e.api.windvane("approve", rule, "--yes")
		}
	}
}

// logLines returns the lines that hold a text, from the whole log of each replica.
func (e *engines) logLines(text string) (lines []string) {
	for _, r := range e.all {
		lines = append(lines, r.engine.LogLines(text)...)
	}
	return lines
}

// gapReport matches the errors with which an engine logs that it has lost events.
var gapReport = regexp.MustCompile(`cannot be replayed|had to list again`)

// findLastGap returns the latest time at which an engine may have reported lost events, or zero.
func (e *engines) findLastGap() (last time.Time) {
	// Of the reports that name an object, an engine logs one in this period, and only counts the others.
	const logInterval = 10 * time.Second
	for _, r := range e.all {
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
