package chaos

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

const (
	stepsPerRound = 16
	clock         = "15:04:05.000 "
	// patience is the timeout of a wait. It allows for the engine's backoff after a long run of faults.
	patience = 4 * time.Minute
	// maxDeletes is low enough for the delete guard to hold a change that reaches all the tenants.
	maxDeletes  = 4
	tenantCount = 10
	// planRef is the ConfigMap that all tenants read.
	planRef = "ConfigMap/home/settings-plan"
)

// trial is the run of one seed.
type trial struct {
	history
	client
	t        *testing.T
	seed     uint64
	random   *rand.Rand
	replicas []*replica
	endpoint *harness.Endpoint
	service  *service
	parents  map[string]*parent
	fleet    *fleet
	// unparsable means that the last edit that broke the keeper's file made it invalid YAML.
	unparsable bool
	// down is the number of steps for which killed engines are not restarted.
	down int
	// audited is how many requests of the audit log checkInvariants has read.
	audited int
	// killing keeps a replica from being restarted while killAll has yet to kill the other.
	killing sync.Mutex
}

func newTrial(test *testing.T, h *harness.Test, seed uint64) *trial {
	t := &trial{
		t:        test,
		seed:     seed,
		client:   client{h: h},
		random:   rand.New(rand.NewPCG(seed, 0)),
		endpoint: h.NewEndpoint(),
		service:  newService(),
		parents:  map[string]*parent{},
		history: history{
			hasSentry:    true,
			foreign:      map[string]string{},
			steady:       snapshot{},
			noted:        map[string]types.UID{},
			replaced:     map[types.UID]bool{},
			restoredFrom: map[types.UID]types.UID{},
			happened:     map[string]time.Time{},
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
	t.fleet = newFleet(&t.client, t.files())
	t.editKeeper()
	t.editRegistrar()
	t.files().WriteRule(sentry())
	t.files().WriteRule(tenants())
	t.files().WriteRule(notifier(t.endpoint.URL))

	t.protect(t.converge(), "anchor", "waiter", "tenant")
	t.remove("ConfigMap/home/settings-waiter")
	return t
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
		t.parents[name] = t.newParent(name)
	}
	t.put(planRef, "data: {quota: enforced}")
	for _, name := range tenantNames() {
		t.put("Gadget/home/"+name, `{metadata: {labels: {tenant: "true"}}, spec: {value: fixed}}`)
	}
}

// newParent creates the ConfigMap that a parent patches, but not the parent itself.
func (t *trial) newParent(name string) *parent {
	t.put("ConfigMap/home/target-"+name, "data: {value: original}")
	return &parent{name: name, kept: true, registered: true, spec: spec{
		Value: "a", Enabled: true, Parts: []string{"a", "b"}, Group: "a", Settings: "settings-a",
	}}
}

func tenantNames() (names []string) {
	for i := range tenantCount {
		names = append(names, fmt.Sprint("tenant-", i))
	}
	return names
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
	if t.fleet.saved.bad {
		t.fleet.revert()
	}
	for _, name := range parentNames() {
		if p := t.parents[name]; p.held {
			p.held = false
			t.putParent(p)
		}
	}
	t.stopFaults()
	t.disconnect()
	// The steps may have asked the keeper for more deletes than the limit. A typo that is left was meant after all.
	// Faults may also have left the damage of several bad releases for one revert to delete.
	approvable := []string{"keeper", "staged"}
	if t.typo {
		t.awaitHold("tenants")
		t.giveUpQuotas()
		approvable = append(approvable, "tenants")
	}
	t.checkQuiet(t.converge(approvable...))
}

// await polls check until it returns nil. Meanwhile it restarts the engines that exit, and checks the invariants.
func (t *trial) await(what string, check func() error) {
	const shortest, longest = 50 * time.Millisecond, time.Second
	deadline := time.Now().Add(patience)
	for pause := shortest; ; pause = min(pause*3/2, longest) {
		if t.restartExited() {
			pause = 4 * shortest
		}
		t.checkInvariants()
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.t.Fatalf("after waiting %s for %s:\n%v", patience, what, err)
		}
		time.Sleep(pause)
	}
}

// converge waits until no rule is held and the oracle finds nothing wrong. It approves what these rules hold back.
func (t *trial) converge(approvable ...string) (objects snapshot) {
	t.await("the oracle to agree", func() (err error) {
		if err := t.checkRulesRun(approvable); err != nil {
			return err
		}
		if objects, err = t.snapshot(t.t.Context()); err != nil {
			return err
		}
		t.lastGap = t.findLastGap()
		return errors.Join(judge(t.history, objects, t.service), t.fleet.judge())
	})
	t.note("the oracle agrees")
	return objects
}

// checkQuiet asserts that a restart of the settled engine writes and sends nothing.
func (t *trial) checkQuiet(objects snapshot) {
	counts := tally(t.history, objects)
	counts["staged"] = count{objects: fleetSize, children: fleetSize}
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
		t.killAll()
		t.endLease()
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
	// The kill may have come before the last checkpoint was stored. The service checks the keys of repeated events.
	sent := slices.DeleteFunc(t.endpoint.Calls()[calls:], func(c harness.Call) bool { return c.URI == eventsPath })
	if len(sent) > 0 {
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
		t.pause()
		t.checkInvariants()
		wait := !t.chance(4)
		if t.down > 0 {
			t.down--
		} else if t.restartExited() && wait {
			t.awaitReplicas()
		}
	}
}

// pause is short and random, so that most steps arrive while the engine is still handling the previous one.
func (t *trial) pause() {
	time.Sleep(time.Duration(pick(t, 0, 0, 10, 40, 150, 600)) * time.Millisecond)
}

// chance returns true with probability 1/n.
func (t *trial) chance(n int) bool { return t.random.IntN(n) == 0 }

func pick[T any](t *trial, among ...T) T { return among[t.random.IntN(len(among))] }
