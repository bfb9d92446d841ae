package harness

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/probe"
)

// No metric shows an event that is still on its way to an engine, so engines must stay idle for quietPeriod. They must
// also answer quietPolls scrapes in that time, which stretches the period on a machine that is short of CPU.
const (
	quietPeriod = 1500 * time.Millisecond
	quietPolls  = 6
)

// Settle waits until the engines have handled everything that has happened so far. It waits for the API server's watch
// caches to catch up with etcd, and then for a quiet period with no queued pass, no pass in flight and no write.
// It fails if an engine keeps writing, or if its metrics cannot be read.
//
// A pass that the test blocks with [Endpoint.Hold] does not count as in flight. Settle does not wait for timers or for
// retries that are backing off.
func (h *Test) Settle() {
	h.t.Helper()
	h.Eventually("the watch caches of the API server", func() error { return syncWatchCaches(h) })

	var lastWrites, polls int
	quietSince := time.Now()
	h.Eventually("the engine to settle", func() error {
		busy := checkIdle(h)
		writes := engineRequests(h).Writes()
		if busy != nil || len(writes) != lastWrites {
			lastWrites = len(writes)
			quietSince = time.Now()
			polls = 0
		}
		polls++
		if time.Since(quietSince) < quietPeriod || polls < quietPolls {
			return errors.Join(busy, fmt.Errorf("the writes are %v", writes))
		}
		return nil
	})
}

// engineRequests returns the requests of the test's user and of every other user that one of its engines runs as.
func engineRequests(h *Test) controlplane.Requests {
	h.t.Helper()
	users := []string{h.User.Name}
	for _, e := range *h.engines {
		if !slices.Contains(users, e.User.Name) {
			users = append(users, e.User.Name)
		}
	}
	var all controlplane.Requests
	for _, user := range users {
		requests, err := h.Cluster.Requests(user)
		h.Must(err)
		all = append(all, requests...)
	}
	return all
}

// syncWatchCaches lists each collection that an engine watches. The API server answers a consistent list only when its
// watch cache has caught up with etcd, and that same cache sends the watch events.
func syncWatchCaches(h *Test) error {
	paths := map[string]bool{}
	for _, watch := range engineRequests(h).Open() {
		path, _, _ := strings.Cut(watch.URI, "?")
		paths[path] = true
	}
	var lists errgroup.Group
	for path := range paths {
		lists.Go(func() error {
			list := h.Cluster.Client().CoreV1().RESTClient().Get().AbsPath(path)
			err := list.Param("fieldSelector", "metadata.name=no-such-object").Do(h.Context()).Error()
			if apierrors.IsNotFound(err) {
				return nil // The CRD has been deleted.
			}
			return err
		})
	}
	return lists.Wait()
}

// checkIdle returns an error unless the metrics of every running engine show that it has no work.
func checkIdle(h *Test) error {
	var queued, inFlight float64
	for _, e := range *h.engines {
		if !e.Running() {
			continue
		}
		metrics, err := probe.Scrape(h.Context(), e.Address)
		if err != nil {
			return fmt.Errorf("cannot read the metrics of the engine at %s: %w", e.Address, err)
		}
		hasRules := metrics["windvane_rule_state"] != nil && metrics["windvane_queue_depth"] != nil
		// An earlier release may lack the metric.
		if hasRules && e.Binary == "" && metrics["windvane_active_workers"] == nil {
			return errors.New("the engine does not report windvane_active_workers")
		}
		if e.LeaderElect && metrics.Sum("windvane_leader") == 0 {
			continue // A standby does not process its queue.
		}
		queued += metrics.Sum("windvane_queue_depth")
		inFlight += metrics.Sum("windvane_active_workers")
	}
	if queued > 0 || inFlight > float64(h.heldCalls.Load()) {
		return fmt.Errorf("%v passes are queued and %v are in flight", queued, inFlight)
	}
	return nil
}
