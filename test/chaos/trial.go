package chaos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/probe"
	"windvane.dev/windvane/test/process"
)

const (
	stepsPerRound = 16
	clock         = "15:04:05.000 "
	// patience is the timeout of a wait. It allows for the engine's backoff after a long run of faults.
	patience = 4 * time.Minute
)

// trial is the run of one seed.
type trial struct {
	history
	client
	t        *testing.T
	random   *rand.Rand
	replicas []*replica
	endpoint *harness.Endpoint
	service  *service
	parents  map[string]*parent
	// unparsable means that the last edit that broke the keeper's file made it invalid YAML.
	unparsable bool
	// down is the number of steps for which killed engines are not restarted.
	down int
}

// replica is an engine behind a proxy of its own.
type replica struct {
	engine *harness.Engine
	proxy  *harness.Proxy
	// process lets faults kill the engine from the proxy's goroutines.
	process atomic.Pointer[process.Process]
}

func (r *replica) kill() { r.process.Load().Kill() }

func newTrial(test *testing.T, h *harness.Test, seed uint64) *trial {
	t := &trial{
		t:        test,
		client:   client{h: h},
		random:   rand.New(rand.NewPCG(seed, 0)),
		endpoint: h.NewEndpoint(),
		service:  newService(),
		parents:  map[string]*parent{},
		history: history{
			guarded: true,
			foreign: map[string]string{},
			steady:  map[string]types.UID{},
			noted:   map[string]types.UID{},
		},
	}
	test.Cleanup(func() {
		if test.Failed() {
			test.Logf("the steps:\n%s", strings.Join(t.journal, "\n"))
			test.Logf("the requests that the service carried out:\n%s", t.service.requestLog())
		}
	})
	t.endpoint.Handle(t.service.ServeHTTP)
	t.addReplicas()
	t.addObjects()
	t.editKeeper()
	t.editRegistrar()
	t.files().WriteRule(guard())

	for ref, child := range t.converge() {
		neverEdited := strings.HasPrefix(child.Name, "anchor-") || strings.HasPrefix(child.Name, "waiter-")
		if neverEdited && !strings.HasPrefix(ref, "Role/") {
			t.steady[ref] = child.UID
		}
	}
	t.remove("ConfigMap/home/settings-waiter")
	return t
}

func (t *trial) addReplicas() {
	failover, confined := t.chance(3), !t.chance(4)
	t.note("failover %v, confined to its namespaces %v", failover, confined)
	for len(t.replicas) == 0 || failover && len(t.replicas) < 2 {
		r := &replica{engine: t.h.NewEngine(), proxy: t.h.NewProxy()}
		t.replicas = append(t.replicas, r)
		r.engine.Rules, r.engine.User, r.engine.LeaderElect = t.files().Rules, r.proxy.User, failover
		// The trial never approves a revision, so the limit must be high enough that none is Held.
		r.engine.Flags = []string{"--max-deletes", "1000"}
		if confined {
			r.engine.Flags = append(r.engine.Flags, "--namespaces", "$NS-home,$NS-away")
		}
	}
}

// addObjects creates the initial objects. No step edits the parents "anchor" and "waiter", but the waiter's related
// ConfigMap is deleted once the first passes are done.
func (t *trial) addObjects() {
	t.h.NewNamespace("home")
	t.h.NewNamespace("away")
	t.h.Put("Secret/remote",
		fmt.Sprintf("stringData: {kubeconfig: %q}", t.h.ReadFile(t.replicas[0].proxy.User.Kubeconfig)))
	t.foreign["ServiceAccount/away/default"] = t.h.Get(t.ref("ServiceAccount/away/default")).GetResourceVersion()
	t.foreign["ConfigMap/home/foreign"] = t.put("ConfigMap/home/foreign", "data: {value: theirs}").GetResourceVersion()
	t.put("Gadget/home/fixed", "{metadata: {labels: {group: fixed}}, spec: {value: fixed}}")
	for _, name := range []string{"anchor", "waiter", "a", "b"} {
		t.put("ConfigMap/home/settings-"+name, "data: {value: first}")
	}
	for _, name := range []string{"anchor", "waiter"} {
		t.put("ConfigMap/home/target-"+name, "data: {value: original}")
		t.putParent(&parent{name: name, kept: true, registered: name == "anchor", spec: spec{
			Value: "fixed", Enabled: true, Parts: []string{"a"}, Group: "fixed", Settings: "settings-" + name,
		}})
	}
	for _, name := range parentNames() {
		t.put("ConfigMap/home/target-"+name, "data: {value: original}")
		t.parents[name] = &parent{name: name, kept: true, registered: true, spec: spec{
			Value: "a", Enabled: true, Parts: []string{"a", "b"}, Group: "a", Settings: "settings-a",
		}}
	}
}

// files returns the engine whose rules directory all replicas read.
func (t *trial) files() *harness.Engine { return t.replicas[0].engine }

// restartExited restarts the engines that have exited, as a kubelet would.
func (t *trial) restartExited() (started bool) {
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

// finish runs the last round of steps, stops the faults and checks the final state.
func (t *trial) finish() {
	// A restart or a reload enqueues every object, which would hide a lost event. So half of the trials end with
	// neither.
	t.repairKeeper()
	if t.chance(2) {
		t.play(gentle)
	} else {
		t.play(rough)
		t.repairKeeper()
	}
	for _, name := range parentNames() {
		if p := t.parents[name]; p.held {
			p.held = false
			t.putParent(p)
		}
	}
	t.stopFaults()
	t.disconnect()
	t.checkQuiet(t.converge())
}

// converge waits until the oracle finds nothing wrong.
func (t *trial) converge() snapshot {
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Second) {
		t.restartExited()
		objects, err := t.snapshot(t.t.Context())
		if err == nil {
			err = judge(t.history, objects, t.service)
		}
		if err == nil {
			t.note("the oracle agrees")
			return objects
		}
		if time.Now().After(deadline) {
			t.t.Fatalf("after %s without a fault, the oracle finds:\n%v", patience, err)
		}
	}
}

// checkQuiet asserts that a restart of the settled engine writes and sends nothing.
func (t *trial) checkQuiet(objects snapshot) {
	counts := tally(t.history, objects)
	t.h.Eventually("windvane status to show the counts", func() error {
		t.restartExited()
		got := map[string]count{}
		for name, status := range t.files().Status() {
			got[name] = count{status.Objects, status.Children}
		}
		if !maps.Equal(got, counts) {
			// Each poll starts a process, so poll slowly.
			time.Sleep(time.Second)
			return fmt.Errorf("the objects and children are %v, want %v", got, counts)
		}
		return nil
	})
	var calls int
	requests := t.h.During(func() {
		calls = len(t.endpoint.Calls())
		t.note("the last restart")
		for _, r := range t.replicas {
			r.kill()
		}
		engine := t.files()
		engine.Start()
		for rule, want := range counts {
			t.h.AwaitAtLeast("a pass of each object", want.objects, func() int { return engine.Passes(rule) })
		}
	})
	// An Event may be repeated after a restart. The engine also retries the foreign ConfigMap, because only the
	// response to a write reveals that conflict.
	writes := requests.Writes().Except("events").Where(func(r controlplane.Request) bool { return r.Name != "foreign" })
	if len(writes) > 0 {
		t.t.Errorf("restless: a restart of the settled engine led to %v", writes)
	}
	if sent := t.endpoint.Calls()[calls:]; len(sent) > 0 {
		t.t.Errorf("restless: a restart of the settled engine sent %v", sent)
	}
	objects, err := t.snapshot(t.t.Context())
	if err = errors.Join(err, judge(t.history, objects, t.service)); err != nil {
		t.t.Errorf("after the last restart, the oracle finds:\n%v", err)
	}
}

// play runs one round of randomly chosen steps.
func (t *trial) play(steps func() []step) {
	var deck []step
	for _, s := range steps() {
		deck = append(deck, slices.Repeat([]step{s}, s.weight)...)
	}
	for range stepsPerRound {
		pick(t, deck...).take(t)
		// These short random pauses make most steps arrive while the engine is still handling the previous one.
		time.Sleep(time.Duration(pick(t, 0, 0, 10, 40, 150, 600)) * time.Millisecond)
		wait := !t.chance(4)
		if t.down > 0 {
			t.down--
		} else if t.restartExited() && wait {
			t.awaitReplicas()
		}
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

// chance returns true with probability 1/n.
func (t *trial) chance(n int) bool { return t.random.IntN(n) == 0 }

func pick[T any](t *trial, among ...T) T { return among[t.random.IntN(len(among))] }
