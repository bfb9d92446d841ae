package chaos

import (
	"fmt"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/test/controlplane"
)

// jobs keeps count of the fleet's children with once, by their references.
type jobs struct {
	// created holds those that the engine has created, unless a person has asked for them again since.
	created sets.Set[string]
	// existed holds all that are known to have existed. The audit log alone may miss a write at a kill.
	existed sets.Set[string]
}

func newJobs() *jobs { return &jobs{created: sets.New[string](), existed: sets.New[string]()} }

func jobOf(app string, s spec) string { return "ConfigMap/fleet/" + app + "-job-" + s.Run }

// jobsOf lists the jobs that an app renders.
func jobsOf(app string, s spec) []string {
	refs := []string{jobOf(app, s)}
	for _, zone := range s.Zones {
		refs = append(refs, jobOf(app, s)+"-"+zone)
	}
	return refs
}

func (j *jobs) allowAnother(ref string) { j.created.Delete(ref) }

// checkWrite is the invariant of once: no job is created twice.
func (j *jobs) checkWrite(ref string, write controlplane.Request) error {
	if !strings.HasPrefix(ref, "ConfigMap/fleet/") || !strings.Contains(ref, "-job-") {
		return nil
	}
	j.existed.Insert(ref)
	if write.Code != http.StatusCreated {
		return nil
	}
	if j.created.Has(ref) {
		return fmt.Errorf("repeated: %s, which has once", ref)
	}
	j.created.Insert(ref)
	return nil
}

// limitsSpread returns the invariant of rollouts: a bad release reaches no more than maxUnready apps.
func limitsSpread(as *apps) invariant {
	reached := map[string]sets.Set[string]{}
	return func(_ string, write controlplane.Request) error {
		name, number, isDamage := strings.Cut(write.Name, "-damage-")
		if !isDamage || write.Verb == "delete" {
			return nil
		}
		reached[number] = reached[number].Union(sets.New(name))
		for name := range reached[number] {
			if as.byName[name].disturbed {
				reached[number].Delete(name)
			}
		}
		if len(reached[number]) > maxUnready {
			return fmt.Errorf("spread: the bad release %s has reached %v", number, sets.List(reached[number]))
		}
		return nil
	}
}

// keepsPolicyStable returns the invariant of shared children in a rollout. Some app always stays behind a bad release,
// so that never reaches the child which all apps share.
func keepsPolicyStable(rs *releases) invariant {
	return func(ref string, _ controlplane.Request) error {
		if ref != commonPolicy {
			return nil
		}
		if number := rs.api.read(ref).field("release"); rs.bad.Has(number) {
			return fmt.Errorf("spread: the bad release %s has reached the shared %s", number, ref)
		}
		return nil
	}
}

// keepsIdentitiesApart returns the invariant of tenants. The tenant's account makes all writes in its namespace, except
// for the status of its Rule and Library, and makes none elsewhere.
func keepsIdentitiesApart(rs *releases) invariant {
	namespace := rs.api.h.Expand("$NS-fleet")
	return func(ref string, write controlplane.Request) error {
		var want string
		if rs.source != chart && write.Namespace == namespace && write.Group != "windvane.dev" {
			want = "system:serviceaccount:" + namespace + ":default"
		}
		if write.As != want {
			return fmt.Errorf("overstepped: %s was written as %q, want %q", ref, write.As, want)
		}
		return nil
	}
}
