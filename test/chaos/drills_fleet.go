package chaos

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// drillRollout ships a bad release, and then a good one that moves the actions. It kills the engine before the answer
// to some of their writes. A typo in the plan comes between the two, and must cost no app a budget.
func drillRollout(t *trial) {
	isOfRollout := func(r *http.Request) bool {
		return strings.Contains(r.URL.Path, "-fleet/configmaps") || strings.Contains(r.URL.Path, "-fleet/widgets")
	}
	finishSomeJobs(t)
	t.faults.killAtEvery(3, t.variant, isOfRollout)
	shipBadRelease(t)

	t.fleet.plan.toggleTypo()
	t.monitor.awaitHold(t.fleet.releases.rule())
	t.faults.killAtEvery(15, 5*t.variant, isOfRollout)
	t.fleet.releases.shipAndMove()
	t.monitor.letWork()
	t.fleet.plan.mend()
	t.converge()
	t.faults.stop()
}

// finishSomeJobs deletes a job of each fixed app, so that only a receipt keeps the engine from making it again.
func finishSomeJobs(t *trial) {
	for i, name := range fixedApps() {
		t.fleet.finishJob(jobsOf(name, t.fleet.apps.byName[name].spec)[i%2])
	}
}

// shipBadRelease waits until the release has gone as far as it may.
func shipBadRelease(t *trial) {
	t.fleet.releases.ship(true)
	awaitDamage(t)
}

// awaitDamage waits until maxUnready apps own the child that a bad release makes.
func awaitDamage(t *trial) {
	t.monitor.await("the bad release to reach its limit", func() error {
		children, err := t.api.h.Client.List(t.api.h.Context(), t.api.ref("ConfigMap/fleet"), "")
		reached := 0
		for _, child := range children {
			if strings.Contains(child.GetName(), "-damage-") && len(child.GetOwnerReferences()) > 0 {
				reached++
			}
		}
		if reached < maxUnready {
			return errors.Join(err, fmt.Errorf("it has reached %d apps", reached))
		}
		return nil
	})
	t.monitor.letWork()
}

// drillRestoredFleet loses the apps and their children while the engine is down, and restores them. In some seeds that
// is in the middle of a bad rollout, and in the others the engine runs before the apps are back. An upgrade follows.
func drillRestoredFleet(t *trial) {
	finishSomeJobs(t)
	inRollout := t.variant != 1
	if inRollout {
		shipBadRelease(t)
	}
	t.engines.killAll()
	t.auditor.check()
	children, parents := loseAll(t, "ConfigMap/fleet"), loseAll(t, "Widget/fleet")
	for _, backup := range children {
		ref := "ConfigMap/fleet/" + backup.GetName()
		restored := t.api.decode(t.api.restore(ref, backup))
		if _, isProtected := t.past.steady[ref]; isProtected {
			t.past.steady[ref] = restored
		}
	}
	if !inRollout {
		t.monitor.letWork()
	}
	for _, backup := range parents {
		a := t.fleet.apps.byName[backup.GetName()]
		a.old = false
		t.api.restore(a.ref(), backup)
	}
	if inRollout {
		awaitDamage(t)
	} else {
		t.converge()
	}
	upgrade(t)
	t.converge()
}

// loseAll deletes the objects of a scope, except for the plan and the old app, and returns their backups.
func loseAll(t *trial, scope string) (backups []objects.Object) {
	all, err := t.api.h.Client.List(t.api.h.Context(), t.api.ref(scope), "")
	t.api.h.Must(err)
	for _, o := range all {
		if ref := scope + "/" + o.GetName(); ref != t.fleet.plan.ref && o.GetName() != oldApp {
			backups = append(backups, backUp(t, o))
			t.api.remove(ref)
		}
	}
	return backups
}

// drillSelector takes apps out of the selector and puts them back, once while the engine is down and once while it
// runs. A shared child must go with its last app and no sooner, no job may come back, and the old app stays out.
func drillSelector(t *trial) {
	apps := t.fleet.apps
	creator, sharer, old := apps.byName["app4"], apps.byName["app5"], apps.byName[oldApp]
	const policy = "ConfigMap/fleet/policy-b"
	sharer.spec.Zones = creator.spec.Zones
	apps.put(sharer)
	apps.setSelected(old, false)
	t.converge()
	t.auditor.protectOne(policy)

	t.engines.killAll()
	apps.setSelected(creator, false)
	t.converge()

	t.auditor.unprotect(policy)
	if t.variant == 0 {
		t.engines.killAll()
	}
	apps.setSelected(sharer, false)
	apps.setSelected(old, true)
	t.converge()

	if t.variant == 1 {
		t.engines.killAll()
	}
	apps.setSelected(creator, true)
	apps.setSelected(sharer, true)
	// The engine must also take an app that is created while it is down.
	apps.remove(apps.byName["app6"])
	apps.put(apps.byName["app6"])
	t.converge()
}

// drillUnseenJob kills the engine before the answer to the create of a job, which is gone before the engine is back.
// The engine must not create it again until a person asks.
func drillUnseenJob(t *trial) {
	a := t.fleet.apps.byName["app5"]
	create := t.faults.trapAPI("kill -9 after the create of a job",
		harness.On(http.MethodPost, "-fleet/configmaps", killBeforeAnswer(t.engines.killAll)))
	t.fleet.apps.rerun(a)
	t.fleet.apps.put(a)
	// The monitor would restart the engine, which would then find the job.
	t.api.h.Eventually("the engine to be killed", func() error {
		if !create.sprung.Load() || t.engines.anyRuns() {
			return errors.New("it runs")
		}
		return nil
	})
	t.faults.stop()
	t.fleet.finishJob(jobOf(a.name, a.spec))
	t.monitor.await("the engine to ask for a decision", func() error {
		if !t.fleet.asksForRequest(a) {
			return errors.New("the app's condition does not")
		}
		return nil
	})
	t.monitor.letWork()
	t.fleet.requestJobs(a)
	t.converge()
}
