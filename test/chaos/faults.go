package chaos

import (
	"math/rand/v2"
	"net/http"
	"strings"
	"syscall"
	"time"

	"windvane.dev/windvane/test/harness"
)

type namedFault struct {
	name  string
	fault harness.Fault
}

// pickFault chooses one kind of fault, and returns a function that selects it for a random fraction of requests.
func (t *trial) pickFault(where string) func(*http.Request) harness.Fault {
	f := pick(t,
		namedFault{name: "drop", fault: harness.Drop},
		namedFault{name: "drop", fault: harness.Drop},
		namedFault{name: "stall", fault: harness.Stall},
		namedFault{name: "429", fault: harness.Refuse(http.StatusTooManyRequests)},
		namedFault{name: "500", fault: harness.Refuse(http.StatusInternalServerError)},
	)
	if t.chance(2) {
		f = namedFault{name: f.name + " after the write", fault: harness.AfterWrite(f.fault)}
	}
	share := pick(t, 0.1, 0.3, 0.3, 1)
	t.note("%s: %s, for a share of %v", where, f.name, share)
	random := rand.New(rand.NewPCG(t.random.Uint64(), 0))
	return func(*http.Request) harness.Fault {
		if random.Float64() < share {
			return f.fault
		}
		return nil
	}
}

func (t *trial) failAPIRequests() {
	for _, r := range t.replicas {
		r.proxy.Inject(t.pickFault("proxy"))
	}
}

func (t *trial) failServiceRequests() { t.service.inject(t.pickFault("service")) }

func (t *trial) slowWatches() {
	proxy := pick(t, t.replicas...).proxy
	if t.chance(2) {
		t.note("hold watches")
		proxy.HoldWatches()
	} else {
		t.note("delay watches")
		proxy.DelayWatches(300 * time.Millisecond)
	}
}

func (t *trial) disconnect() {
	t.note("disconnect")
	for _, r := range t.replicas {
		r.proxy.Disconnect()
	}
}

// expireWatches makes the engines list again, as they must when their watches have fallen too far behind.
func (t *trial) expireWatches() {
	resource := pick(t, "widgets", "gadgets", "configmaps")
	t.note("expire the watches of %s", resource)
	for _, r := range t.replicas {
		r.proxy.Inject(harness.Times(2, harness.OnWatch(resource, harness.Refuse(http.StatusGone))))
		r.proxy.Disconnect()
	}
}

func (t *trial) stopFaults() {
	t.note("stop the faults")
	t.service.inject(nil)
	for _, r := range t.replicas {
		r.proxy.Heal()
	}
}

func (t *trial) killEngine() {
	t.down = pick(t, 0, 2, 6)
	t.note("kill -9, for %d steps", t.down)
	pick(t, t.replicas...).kill()
}

func (t *trial) terminateEngine() {
	t.note("SIGTERM")
	pick(t, t.replicas...).engine.Process().Signal(syscall.SIGTERM)
}

// killAtWrite forwards the nth write from now, and calls kill instead of returning the response.
func killAtWrite(n int, kill func()) func(*http.Request) harness.Fault {
	return func(r *http.Request) harness.Fault {
		if !isWrite(r) {
			return nil
		}
		if n--; n != 0 {
			return nil
		}
		return killBeforeAnswer(kill)
	}
}

func killBeforeAnswer(kill func()) harness.Fault {
	return harness.AfterWrite(func(http.ResponseWriter, *http.Request, http.Handler) { kill() })
}

// isWrite leaves out the renewals of the Lease, which never stop.
func isWrite(r *http.Request) bool {
	return r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/leases")
}

func (t *trial) killAfterWrite() {
	n := 1 + t.random.IntN(8)
	t.note("kill -9 after write %d from now", n)
	for _, r := range t.replicas {
		r.proxy.Inject(killAtWrite(n, r.kill))
	}
}

func (t *trial) killAfterCall() {
	n := 1 + t.random.IntN(2)
	t.note("kill -9 after HTTP call %d from now", n)
	t.service.inject(killAtWrite(n, t.killAll))
}
