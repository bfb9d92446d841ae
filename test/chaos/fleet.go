package chaos

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
)

// commonPolicy is the shared child that every app renders.
const commonPolicy = "ConfigMap/fleet/policy-a"

// fleet is the rule "staged" and all that it works on, which is alone in $NS-fleet. That one rule has a rollout, a
// library, groups, shared and once children, a selector with existing: false, and an input for the delete guard. In
// some trials it is a tenant's.
type fleet struct {
	api      *client
	dice     dice
	auditor  *auditor
	releases *releases
	apps     *apps
	jobs     *jobs
	plan     *plan
	// revoked means that the tenant's account has lost its permissions.
	revoked bool
}

// newFleet saves the rule and creates the old apps. The engine must not have started yet.
func newFleet(api *client, d dice, a *auditor, source fleetSource) *fleet {
	if source == chart {
		api.h.NewNamespace("fleet")
	} else {
		api.h.NewTenant("fleet")
	}
	f := &fleet{api: api, dice: d, auditor: a, jobs: newJobs(), plan: newPlan(api, d, "fleet")}
	f.apps = newApps(api, d, a)
	f.releases = newReleases(api, d, source)
	a.invariants = append(a.invariants,
		f.jobs.checkWrite, f.apps.checkOldUntouched, limitsSpread(f.apps), keepsPolicyStable(f.releases),
		keepsIdentitiesApart(f.releases))
	return f
}

// deleteJob deletes a child with once, as a TTL would. It leaves one whose create the engine may still be retrying, as
// an engine whose watch lags cannot tell that it has existed.
func (f *fleet) deleteJob() {
	a := f.apps.pick(appNames()...)
	ref := jobOf(a.name, a.spec) + pick(f.dice, "", "-a", "-b")
	live := f.api.read(a.ref())
	ready := meta.FindStatusCondition(live.Status.Conditions, "Ready")
	if ready != nil && ready.ObservedGeneration == live.Generation && ready.Reason == "Reconciled" {
		f.finishJob(ref)
	}
}

func (f *fleet) finishJob(ref string) {
	if f.api.get(ref) != nil {
		f.auditor.unprotect(ref)
		f.jobs.existed.Insert(ref)
		f.api.remove(ref)
	}
}

// damagePolicy edits or deletes a shared child.
func (f *fleet) damagePolicy() {
	ref, remove := "ConfigMap/fleet/policy-"+pick(f.dice, "a", "b", "c"), f.dice.chance(2)
	if remove && ref != commonPolicy {
		f.api.remove(ref)
	} else {
		f.api.patch(ref, "data: {value: drifted}")
	}
}

// toggleTypo breaks or mends the plan. Among faults the apps may see that one by one, and then lose budgets up to the
// limit. Only the first app has more than that by itself.
func (f *fleet) toggleTypo() {
	for _, name := range fixedApps()[1:] {
		f.auditor.unprotect(name + "-budget")
	}
	f.plan.toggleTypo()
}

// toggleAccess takes away the permissions of the tenant's account, or gives them back.
func (f *fleet) toggleAccess() {
	if f.releases.source == chart {
		return
	}
	f.revoked = !f.revoked
	account := "default"
	if f.revoked {
		account = "nobody"
	}
	f.api.patch("RoleBinding/fleet/rules", "subjects: [{kind: ServiceAccount, name: "+account+"}]")
}

// mend undoes the mistakes that the steps have left.
func (f *fleet) mend() {
	if f.revoked {
		f.toggleAccess()
	}
	f.plan.mend()
	// An approval may now reach an engine that has not yet seen the plan mended.
	f.auditor.unprotect("-budget")
	if f.releases.saved.bad || f.releases.saved.broken {
		f.releases.revert()
	}
}

// unblock does what the engine leaves to a person: it replaces an aborted release, and asks for the jobs of which the
// engine cannot tell whether they have run.
func (f *fleet) unblock(e *engines) {
	// An abort can reach a good release, if the engine has not seen the bad one that followed it.
	if _, metrics, _ := e.leader(); f.releases.aborted && hasState(metrics, f.releases.rule(), "Halted") {
		f.releases.aborted = false
		f.releases.ship(false)
	}
	for _, name := range mobileApps() {
		if a := f.apps.byName[name]; a.disturbed && f.asksForRequest(a) {
			f.requestJobs(a)
		}
	}
}

func (f *fleet) asksForRequest(a *app) bool {
	ready := meta.FindStatusCondition(f.api.read(a.ref()).Status.Conditions, "Ready")
	return a.selected && ready != nil && strings.Contains(ready.Message, "windvane.dev/requested-at")
}

func (f *fleet) requestJobs(a *app) {
	f.auditor.check()
	for _, ref := range jobsOf(a.name, a.spec) {
		f.jobs.allowAnother(ref)
	}
	f.api.patch(a.ref(), fmt.Sprintf(`metadata: {annotations: {windvane.dev/requested-at: "%d"}}`, len(f.api.journal)))
}
