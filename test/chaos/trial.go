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
	stepsPerAct = 16
	clock       = "15:04:05.000 "
	// patience allows for the engine's backoff after a long run of faults.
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
	// unparsable says that the keeper's file, when it was last broken, was no longer YAML.
	unparsable bool
	// down counts the steps for which ended engines stay so.
	down int
}

// replica is an engine behind a proxy of its own.
type replica struct {
	engine *harness.Engine
	proxy  *harness.Proxy
	// process is for faults, which run on the proxy's goroutines.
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
		history:  history{guarded: true, foreign: map[string]string{}, steady: map[string]types.UID{}, noted: map[string]types.UID{}},
	}
	test.Cleanup(func() {
		if test.Failed() {
			test.Logf("the steps:\n%s", strings.Join(t.journal, "\n"))
			test.Logf("the requests that the service carried out:\n%s", t.service.story())
		}
	})
	t.endpoint.Handle(t.service.ServeHTTP)
	t.addReplicas()
	t.addObjects()
	t.editKeeper()
	t.editRegistrar()
	t.files().WriteRule(guard())

	for ref, child := range t.converge() {
		if !strings.HasPrefix(ref, "Role/") && (strings.HasPrefix(child.Name, "anchor-") || strings.HasPrefix(child.Name, "waiter-")) {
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
		// The oracle approves no revision, so none may be held.
		r.engine.Flags = []string{"--max-deletes", "1000"}
		if confined {
			r.engine.Flags = append(r.engine.Flags, "--namespaces", "$NS-home,$NS-away")
		}
	}
}

// addObjects makes two parents that no step edits. The waiter is to lose an object that it looks up.
func (t *trial) addObjects() {
	t.h.NewNamespace("home")
	t.h.NewNamespace("away")
	t.h.Put("Secret/remote", fmt.Sprintf("stringData: {kubeconfig: %q}", t.h.ReadFile(t.replicas[0].proxy.User.Kubeconfig)))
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

// files is the engine whose folder all replicas read.
func (t *trial) files() *harness.Engine { return t.replicas[0].engine }

// revive starts the engines that have ended, as a kubelet would.
func (t *trial) revive() (started bool) {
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

// finish plays the last act, stops the faults and has the oracle judge.
func (t *trial) finish() {
	// A restart or a reload gives every object a pass, which would hide a lost event.
	if t.mendKeeper(); t.chance(2) {
		t.play(gentle)
	} else {
		t.play(rough)
		t.mendKeeper()
	}
	for _, name := range parentNames() {
		if p := t.parents[name]; p.held {
			p.held = false
			t.putParent(p)
		}
	}
	t.clearWeather()
	t.disconnect()
	t.checkQuiet(t.converge())
}

// converge waits until the oracle finds nothing wrong.
func (t *trial) converge() snapshot {
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Second) {
		t.revive()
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
		t.revive()
		got := map[string]count{}
		for name, status := range t.files().Status() {
			got[name] = count{status.Objects, status.Children}
		}
		if !maps.Equal(got, counts) {
			time.Sleep(time.Second) // Each look starts a process.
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
	// An Event may repeat after a restart, and a conflict shows only in the answer to a write.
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

// play takes the steps of one act.
func (t *trial) play(steps func() []step) {
	var deck []step
	for _, s := range steps() {
		deck = append(deck, slices.Repeat([]step{s}, s.weight)...)
	}
	for range stepsPerAct {
		pick(t, deck...).take(t)
		// Most steps land while the engine still works on the one before.
		time.Sleep(time.Duration(pick(t, 0, 0, 10, 40, 150, 600)) * time.Millisecond)
		wait := !t.chance(4)
		if t.down > 0 {
			t.down--
		} else if t.revive() && wait {
			t.awaitReplicas()
		}
	}
}

// awaitReplicas gives engines some time to start. Faults may keep them from it.
func (t *trial) awaitReplicas() {
	ctx, cancel := context.WithTimeout(t.t.Context(), 5*time.Second)
	defer cancel()
	for _, r := range t.replicas {
		_ = process.Await(ctx, func() error { return probe.Ready(ctx, r.engine.Address) }, r.engine.Process())
	}
}

// chance is true one time in n.
func (t *trial) chance(n int) bool { return t.random.IntN(n) == 0 }

func pick[T any](t *trial, among ...T) T { return among[t.random.IntN(len(among))] }
