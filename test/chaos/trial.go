package chaos

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// setup is what a seed chooses before its first step.
type setup struct {
	// failover gives the engine a standby, and confined gives it --namespaces.
	failover, confined bool
	// narrow lets the API server filter the Widgets of $NS-home. It always filters those of the fleet.
	narrow bool
	// evenDrills selects one half of the drills, and fewDrills only a few of that half.
	evenDrills, fewDrills bool
	// variant is 0, 1 or 2. Each of the three thorough seeds that play a drill gets another.
	variant int
	source  fleetSource
}

func setupOf(seed uint64, d dice) setup {
	return setup{
		failover:   seed%3 == 0,
		confined:   !d.chance(4),
		narrow:     seed%4 != 2,
		evenDrills: seed%2 == 0,
		fewDrills:  seed > thoroughSeeds,
		variant:    int((seed/2 + (seed-1)/6) % 3),
		source:     []fleetSource{tenantWithPublicLibrary, tenant, tenantWithPublicLibrary, chart, chart}[seed%5],
	}
}

// trial is the run of one seed. It connects the parts, and takes them from the start to the final checks.
type trial struct {
	setup
	api      *client
	dice     dice
	past     *history
	endpoint *harness.Endpoint
	service  *service
	engines  *engines
	faults   *faults
	auditor  *auditor
	monitor  *monitor

	// These make the changes that the engine must follow.
	rules     *ruleFiles
	parents   *parents
	children  *children
	customers *customers
	notices   *notices
	fleet     *fleet
}

func newTrial(test *testing.T, h *harness.Test, seed uint64) *trial {
	t := &trial{
		api: &client{h: h}, dice: newDice(seed), past: newHistory(), endpoint: h.NewEndpoint(), service: newService(),
	}
	test.Cleanup(func() {
		if test.Failed() {
			test.Logf("the steps:\n%s", strings.Join(t.api.journal, "\n"))
			test.Logf("the requests that the service carried out:\n%s", t.service.requestLog())
		}
	})
	t.setup = setupOf(seed, t.dice)
	t.api.note("%+v", t.setup)
	t.endpoint.Handle(t.service.ServeHTTP)
	h.NewNamespace("home")
	h.NewNamespace("away")

	t.engines = newEngines(t.api, t.setup)
	test.Cleanup(func() {
		if test.Failed() {
			test.Logf("what the engines logged about checkpoints:\n%s", strings.Join(t.engines.logLines("checkpoint"), "\n"))
		}
	})
	t.faults = &faults{api: t.api, dice: t.dice, engines: t.engines, service: t.service}
	t.auditor = &auditor{api: t.api, past: t.past, service: t.service}
	t.parents = newParents(t.api, t.dice, t.past)
	t.children = newChildren(t.api, t.dice, t.past)
	t.customers = newCustomers(t.api, t.dice)
	t.notices = &notices{api: t.api, dice: t.dice, past: t.past}
	t.fleet = newFleet(t.api, t.dice, t.auditor, t.source)
	t.monitor = &monitor{api: t.api, engines: t.engines, auditor: t.auditor, stagedRule: t.fleet.releases.rule()}
	t.rules = &ruleFiles{
		api: t.api, dice: t.dice, past: t.past, engine: t.engines.files(), serviceURL: t.endpoint.URL, narrow: t.narrow,
	}
	t.rules.start()

	t.monitor.await("the rules to start", t.checkRulesRun)
	t.fleet.apps.create()
	t.auditor.protect(t.converge(), append(fixedApps(), "anchor", "waiter", "customer")...)
	t.auditor.protectOne(commonPolicy)
	t.auditor.checkNarrowWatch("fleet", "fleet=true")
	if t.narrow {
		t.auditor.checkNarrowWatch("home", "registered=true")
	}
	t.api.remove("ConfigMap/home/settings-waiter")
	return t
}

// finish runs the last round of steps, stops the faults and checks the final state.
func (t *trial) finish() {
	// A restart or a reload enqueues every object, which would hide a lost event. So half of the trials end with
	// neither, unless the fleet needs a revert.
	t.rules.repairKeeper()
	if t.dice.chance(2) {
		play(t, gentle(t))
	} else {
		play(t, rough(t))
		t.rules.repairKeeper()
	}
	t.fleet.mend()
	t.parents.releaseAll()
	t.faults.stop()
	t.faults.disconnect()
	// The steps may have asked the keeper and the fleet for more deletes than the limit. A typo that is left in the
	// customers' plan was meant after all.
	approvable := []string{"keeper", t.fleet.releases.rule()}
	if t.customers.plan.typo {
		t.monitor.awaitHold("customers")
		t.auditor.unprotect("-quota")
		approvable = append(approvable, "customers")
	}
	t.checkQuiet(t.converge(func() { t.engines.approveHeld(approvable) }, func() { t.fleet.unblock(t.engines) }))
}

// converge waits until all rules run and the oracle finds nothing wrong. Before each look it calls the remedies, which
// do what the engine leaves to a person.
func (t *trial) converge(remedies ...func()) (objects snapshot) {
	t.monitor.await("the oracle to agree", func() (err error) {
		for _, remedy := range remedies {
			remedy()
		}
		if err := t.checkRulesRun(); err != nil {
			return err
		}
		objects, err = t.judge()
		return err
	})
	t.api.note("the oracle agrees")
	return objects
}

func (t *trial) judge() (snapshot, error) {
	objects, err := t.api.snapshot()
	if err != nil {
		return nil, err
	}
	t.past.typo, t.past.lastGap = t.customers.plan.typo, t.engines.findLastGap()
	return objects, judge(t.past, t.fleet, objects, t.service.state())
}

// checkRulesRun returns an error if a rule is held, is rolling out or has not started, or if the leader is busy.
func (t *trial) checkRulesRun() error {
	_, metrics, err := t.engines.leader()
	if err != nil {
		return err
	}
	for _, rule := range []string{"keeper", "registrar", "customers", "notifier", t.fleet.releases.rule()} {
		switch {
		case isHeld(metrics, rule):
			err = errors.Join(err, fmt.Errorf("held: rule %s", rule))
		case !hasState(metrics, rule, "Running") && (rule != "keeper" || !t.past.broken):
			err = errors.Join(err, fmt.Errorf("stopped: rule %s", rule))
		}
	}
	if metrics.Sum("windvane_active_workers") > 0 {
		err = errors.Join(err, errors.New("busy: a pass is in flight"))
	}
	return err
}

// checkQuiet asserts that a restart of the settled engine writes and sends nothing.
func (t *trial) checkQuiet(objects snapshot) {
	h := t.api.h
	counts := tally(t.past, objects)
	counts[t.fleet.releases.rule()] = tallyFleet(t.fleet, objects)
	t.monitor.await("the published status", func() error {
		err := t.checkPublished(counts)
		if err != nil {
			// Each poll starts a process, so poll slowly.
			time.Sleep(2 * time.Second)
		}
		return err
	})
	var calls int
	requests := h.During(func() {
		calls = len(t.endpoint.Calls())
		t.api.note("the last restart")
		t.engines.killAll()
		t.engines.endLease()
		engine := t.engines.files()
		engine.Start()
		for rule, want := range counts {
			h.AwaitAtLeast("a pass of each object", want.Objects, func() int { return engine.Passes(rule) })
		}
	})
	// An Event may be repeated after a restart. The engine also retries the foreign ConfigMap, because only the
	// response to a write reveals that conflict.
	writes := requests.Writes().Except("events").Where(func(r controlplane.Request) bool { return r.Name != "foreign" })
	if len(writes) > 0 {
		h.Must(fmt.Errorf("restless: a restart of the settled engine led to %v", writes))
	}
	// The kill may have come before the last checkpoint was stored. The service checks the keys of repeated events.
	sent := slices.DeleteFunc(t.endpoint.Calls()[calls:], func(c harness.Call) bool { return c.URI == eventsPath })
	if len(sent) > 0 {
		h.Must(fmt.Errorf("restless: a restart of the settled engine sent %v", sent))
	}
	if _, err := t.judge(); err != nil {
		h.Must(fmt.Errorf("after the last restart, the oracle finds:\n%w", err))
	}
}
