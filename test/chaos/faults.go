package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"windvane.dev/windvane/test/harness"
)

// faults makes the proxies, the service and the engines' processes fail.
type faults struct {
	api     *client
	dice    dice
	engines *engines
	service *service
}

// A trap injects a fault into the requests that a drill aims at, and knows whether any has come.
type trap struct {
	choose func(*http.Request) harness.Fault
	sprung atomic.Bool
}

func (tr *trap) inject(r *http.Request) harness.Fault {
	fault := tr.choose(r)
	if fault != nil {
		tr.sprung.Store(true)
	}
	return fault
}

// trapAPI sets a trap in every replica's proxy. Calls of choose may overlap.
func (f *faults) trapAPI(what string, choose func(*http.Request) harness.Fault) *trap {
	f.api.note("proxy: %s", what)
	tr := &trap{choose: choose}
	for _, r := range f.engines.all {
		r.proxy.Inject(tr.inject)
	}
	return tr
}

func (f *faults) trapService(what string, choose func(*http.Request) harness.Fault) *trap {
	f.api.note("service: %s", what)
	tr := &trap{choose: choose}
	f.service.inject(tr.inject)
	return tr
}

type namedFault struct {
	name  string
	fault harness.Fault
}

// pickFault chooses one kind of fault, and returns a function that selects it for a random fraction of requests.
func (f *faults) pickFault(where string) func(*http.Request) harness.Fault {
	chosen := pick(f.dice,
		namedFault{name: "drop", fault: harness.Drop},
		namedFault{name: "drop", fault: harness.Drop},
		namedFault{name: "stall", fault: harness.Stall},
		namedFault{name: "429", fault: harness.Refuse(http.StatusTooManyRequests)},
		namedFault{name: "500", fault: harness.Refuse(http.StatusInternalServerError)},
	)
	// A service that answers 429 is trusted not to have carried the request out.
	if f.dice.chance(2) && (where != "service" || chosen.name != "429") {
		chosen = namedFault{name: chosen.name + " after the write", fault: harness.AfterWrite(chosen.fault)}
	}
	share := pick(f.dice, 0.1, 0.3, 0.3, 1)
	f.api.note("%s: %s, for a share of %v", where, chosen.name, share)
	random := rand.New(rand.NewPCG(f.dice.Uint64(), 0))
	return func(*http.Request) harness.Fault {
		if random.Float64() < share {
			return chosen.fault
		}
		return nil
	}
}

func (f *faults) failAPIRequests() {
	for _, r := range f.engines.all {
		r.proxy.Inject(f.pickFault("proxy"))
	}
}

func (f *faults) failServiceRequests() { f.service.inject(f.pickFault("service")) }

func (f *faults) slowWatches() {
	proxy := pick(f.dice, f.engines.wanted...).proxy
	if f.dice.chance(2) {
		f.api.note("hold watches")
		proxy.HoldWatches()
	} else {
		f.api.note("delay watches")
		proxy.DelayWatches(300 * time.Millisecond)
	}
}

func (f *faults) disconnect() {
	f.api.note("disconnect")
	for _, r := range f.engines.all {
		r.proxy.Disconnect()
	}
}

// expireWatches makes the engines list again, as they must when their watches have fallen too far behind.
func (f *faults) expireWatches() {
	resource := pick(f.dice, "widgets", "widgets", "gadgets", "configmaps", "rules")
	f.api.note("expire the watches of %s", resource)
	for _, r := range f.engines.all {
		r.proxy.Inject(harness.Times(2, harness.OnWatch(resource, harness.Refuse(http.StatusGone))))
		r.proxy.Disconnect()
	}
}

func (f *faults) stop() {
	f.api.note("stop the faults")
	f.service.inject(nil)
	for _, r := range f.engines.all {
		r.proxy.Heal()
	}
}

func (f *faults) killEngine() {
	f.engines.down = pick(f.dice, 0, 2, 6)
	f.api.note("kill -9, for %d steps", f.engines.down)
	pick(f.dice, f.engines.wanted...).kill()
}

func (f *faults) terminateEngine() {
	f.api.note("SIGTERM")
	pick(f.dice, f.engines.wanted...).engine.Process().Signal(syscall.SIGTERM)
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

func (f *faults) killAfterWrite() {
	n := 1 + f.dice.IntN(8)
	f.api.note("kill -9 after write %d from now", n)
	for _, r := range f.engines.all {
		r.proxy.Inject(killAtWrite(n, r.kill))
	}
}

func (f *faults) killAfterCall() {
	n := 1 + f.dice.IntN(2)
	f.api.note("kill -9 after HTTP call %d from now", n)
	f.service.inject(killAtWrite(n, f.engines.killAll))
}

// killAtEvery kills the engines before the answer to every nth of the writes that counts selects. skipped is how many
// are taken to have been made already.
func (f *faults) killAtEvery(n, skipped int, counts func(*http.Request) bool) {
	var writes atomic.Int64
	writes.Store(int64(skipped))
	f.trapAPI(fmt.Sprint("kill -9 after one write in ", n), func(r *http.Request) harness.Fault {
		if !isWrite(r) || !counts(r) || writes.Add(1)%int64(n) != 0 {
			return nil
		}
		return killBeforeAnswer(f.engines.killAll)
	})
}

// holdWatches holds back the events of a resource for some replicas, until the faults stop.
func (f *faults) holdWatches(resource string, replicas []*replica) {
	f.api.note("hold the watches of %s for %d replicas", resource, len(replicas))
	for _, r := range replicas {
		r.proxy.HoldWatches(resource)
	}
}
