package chaos

import "errors"

// Drills take most of a trial's CPU time, and differ little from seed to seed. So only the first seeds, which
// `make test` runs, play many. The others play a few, which over a soak is dozens of each.
const (
	thoroughSeeds = 6
	fewDrills     = 2
)

// A drill is a fixed sequence of steps and faults that leads the engine to a risky moment, which random steps would
// rarely reach. It begins and ends with no fault and in the desired state. The invariants and the oracle judge it.
type drill struct {
	name string
	play func(*trial)
}

// drills returns half of the drills. Even and odd seeds get different halves, so the thorough seeds play each drill
// three times, once with a standby.
func drills(even bool) []drill {
	if even {
		return []drill{
			{"a typo that reaches every customer", drillTypo},
			{"a start with one kind unknown", drillBlindStart},
			{"a replaced parent", drillReplace},
			{"a restore of a parent with receipts", drillRestoredReceipts},
			{"a prune from a stale cache", drillStalePrune},
			{"kills and a typo during a rollout", drillRollout},
			{"hooks across kills and handovers", drillHooks},
			{"a job that comes and goes unseen", drillUnseenJob},
			{"a parent that leaves its selectors unseen", drillUnselected},
		}
	}
	return []drill{
		{"a script that unlabels every customer", drillScript},
		{"a typo while the children cannot be seen", drillUnseenTypo},
		{"kills between writes and their answers", drillCrashLoop},
		{"a clean-up that is blocked", drillBlockedCleanUp},
		{"a restore of children before their parents", drillRestore},
		{"a standby that takes over with a stale cache", drillStaleStandby},
		{"a restore of the fleet, and an upgrade", drillRestoredFleet},
		{"apps that leave and enter the selector", drillSelector},
	}
}

// playDrills plays the seed's drills in a random order. It needs an API server that has no outage.
func playDrills(t *trial) {
	half := drills(t.evenDrills)
	order := t.dice.Perm(len(half))
	if t.fewDrills {
		order = order[:fewDrills]
	}
	for _, i := range order {
		t.api.note("drill: %s", half[i].name)
		half[i].play(t)
	}
	if !t.engines.findLastGap().IsZero() {
		t.api.h.Must(errors.New("lost: an engine has reported a gap, though the API server still has every event"))
	}
}

// addParent creates a parent for a drill, and waits until it has its children and its record.
func addParent(t *trial, name string) (*parent, snapshot) {
	p := t.parents.prepare(name)
	p.spec.Group = "fixed"
	t.parents.put(p)
	return p, t.converge()
}

// removeParent deletes a drill's parent, and waits until nothing is left of it.
func removeParent(t *trial, p *parent) {
	t.auditor.unprotect("/" + p.name + "-")
	t.api.remove(p.ref())
	t.converge()
}
