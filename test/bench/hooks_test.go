package bench

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"windvane.dev/windvane/test/harness"
)

// BenchmarkHooksAcrossHandovers counts the added hooks that are lost while leaders are stopped and killed, and ten
// objects a second are created. A kill takes a whole Lease to recover from, so several instances go through it side by
// side, each twice.
func BenchmarkHooksAcrossHandovers(b *testing.B) {
	workload(b, func() {
		const rounds = 2
		l := newLab(b)
		endpoint := l.NewEndpoint()
		leaders, standbys := make([]*harness.Engine, size(10)), make([]*harness.Engine, size(10))
		for i := range leaders {
			leaders[i] = l.engine(harness.Rule("job", widgetRule+fmt.Sprintf(`
hooks:
  added:
    - name: notify
      http: {method: POST, url: "%s/%d/${object.metadata.name}"}
`, endpoint.URL, i)))
			standbys[i] = l.engine()
			standbys[i].Instance, standbys[i].Rules = leaders[i].Instance, leaders[i].Rules
			leaders[i].Launch()
		}
		for _, leader := range leaders {
			l.awaitRunning(leader, 1)
		}

		stopCreating := l.createWidgets(100 * time.Millisecond)
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			for range rounds {
				l.handOver(leaders, standbys, signal, endpoint)
				leaders, standbys = standbys, leaders
			}
		}
		want := stopCreating() * len(leaders)

		keys, calls := awaitKeys(endpoint, want)
		otherKeys := 0
		for _, used := range keys {
			otherKeys += len(used) - 1
		}
		rows := results.section("%d hooks across %d handovers and %[2]d kills", want, rounds*len(leaders))
		rows.atMost("hooks lost", "", samples{float64(want - len(keys))}, 0)
		rows.noting("%d under the same key", calls-len(keys)-otherKeys).
			atMost("repeats under another key", "", samples{float64(otherKeys)}, 0)
	})
}

// awaitKeys waits for calls of want different URIs, or until none has come for a while. It returns the Idempotency-Keys
// of each URI, and the number of calls.
func awaitKeys(endpoint *harness.Endpoint, want int) (keys map[string]map[string]bool, calls int) {
	keys = map[string]map[string]bool{}
	for last := time.Now(); len(keys) < want && time.Since(last) < standstill; time.Sleep(100 * time.Millisecond) {
		for _, call := range endpoint.Calls()[calls:] {
			if keys[call.URI] == nil {
				keys[call.URI] = map[string]bool{}
			}
			keys[call.URI][call.Key()] = true
			calls++
			last = time.Now()
		}
	}
	return keys, calls
}

// handOver starts the standbys, signals the leaders, and waits until each standby runs hooks.
func (l lab) handOver(leaders, standbys []*harness.Engine, signal syscall.Signal, endpoint *harness.Endpoint) {
	for _, standby := range standbys {
		standby.Start()
	}
	for _, leader := range leaders {
		leader.Process().Signal(signal)
	}
	for _, leader := range leaders {
		<-leader.Process().Done()
	}
	skip := len(endpoint.Calls())
	l.Eventually("a hook of each new leader", func() error {
		instances := map[string]bool{}
		for _, call := range endpoint.Calls()[skip:] {
			instances[strings.Split(call.URI, "/")[1]] = true
		}
		if len(instances) < len(standbys) {
			return fmt.Errorf("%d have run one", len(instances))
		}
		return nil
	})
}

// createWidgets creates a Widget at each interval, until stop is called, which returns their number.
func (l lab) createWidgets(interval time.Duration) (stop func() int) {
	creating, cancel := context.WithCancel(l.Context())
	var group errgroup.Group
	count := 0
	group.Go(func() error {
		for ticks := time.Tick(interval); creating.Err() == nil; <-ticks {
			empty := &unstructured.Unstructured{Object: map[string]any{}}
			if _, err := l.Client.Put(l.Context(), "Widget/"+nameOf(count), empty); err != nil {
				return err
			}
			count++
		}
		return nil
	})
	return func() int {
		cancel()
		l.Must(group.Wait())
		return count
	}
}

// BenchmarkHookBacklog edits a large ConfigMap while the endpoint of its modified hook is down, and then lets the hooks
// catch up.
func BenchmarkHookBacklog(b *testing.B) {
	workload(b, func() {
		l, edits := newLab(b), size(567)
		endpoint := l.NewEndpoint()
		endpoint.Answer(http.StatusServiceUnavailable, "")
		l.Put("ConfigMap/large", "data: {text: "+strings.Repeat("x", 900_000)+"}")
		e := l.start(`
watch: {apiVersion: v1, kind: ConfigMap, namespace: $NS}
hooks:
  modified:
    - name: notify
      http: {method: POST, url: "` + endpoint.URL + `/${object.data.edit}"}
`)
		for edit := range edits {
			l.Patch("ConfigMap/large", fmt.Sprintf(`data: {edit: "%d"}`, edit))
		}
		endpoint.Answer(http.StatusOK, "")
		sent := map[string]bool{}
		l.Allowing(time.Minute).Eventually("the hook of the last edit", func() error {
			for _, call := range endpoint.Calls() {
				sent[call.URI] = true
			}
			if !sent[fmt.Sprint("/", edits-1)] {
				return fmt.Errorf("%d have been sent", len(sent))
			}
			return nil
		})
		rows := results.section("%d edits of 900 kB while a hook's endpoint is down", edits)
		rows.atMost("peak memory", "MiB", samples{l.usage(e.Process()).peakMiB}, 128)
		rows.atMost("hooks lost", "", samples{float64(edits - len(sent))}, 0)
	})
}
