package chaos

import (
	"fmt"
	"strings"
)

// managedApps returns the apps that the fleet's rule must work on.
func managedApps(f *fleet, objects snapshot) (managed []object) {
	for _, a := range objects.under("Widget/fleet/") {
		if a.Labels["fleet"] == "true" && !f.apps.byName[a.Name].old {
			managed = append(managed, a)
		}
	}
	return managed
}

// checkFleet adds the fleet's part to the oracle's findings. The saved release must be good, and the plan mended.
func checkFleet(o *oracle, f *fleet) {
	const scope = "ConfigMap/fleet"
	number := fmt.Sprint(f.releases.saved.number)
	for _, a := range managedApps(f, o.objects) {
		o.wantChild(a, scope, "main", map[string]string{"value": a.Spec.Value, "release": number})
		o.wantChild(a, scope, "password", nil)
		for _, zone := range a.Spec.Zones {
			o.wantChild(a, scope, "zone-"+zone, map[string]string{"value": zone})
			o.wantMarked(scope+"/policy-"+zone, "", map[string]string{"value": zone, "release": number})
		}
		for _, budget := range a.Spec.Budgets {
			o.wantChild(a, scope, "budget-"+budget, nil)
		}
		for _, ref := range jobsOf(a.Name, a.Spec) {
			if _, exists := o.objects[ref]; exists || !f.jobs.existed.Has(ref) {
				o.wantMarked(ref, a.UID, nil)
			}
		}
		o.wantCondition(a, "Ready", "Reconciled")
	}
}

// tallyFleet returns the expected count of the fleet's rule, for a snapshot that the oracle has accepted.
func tallyFleet(f *fleet, objects snapshot) count {
	c := count{Objects: len(managedApps(f, objects))}
	for ref := range objects.under("ConfigMap/fleet/") {
		if !strings.Contains(ref, "/settings-") {
			c.Children++
		}
	}
	return c
}
