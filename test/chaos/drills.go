package chaos

import (
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"windvane.dev/windvane/test/harness"
)

// A drill is a fixed sequence of steps and faults that leads the engine to a risky moment, which random steps would
// rarely reach. It begins and ends with no fault and in the desired state. The invariants and the oracle judge it.
type drill struct {
	name string
	play func(*trial)
}

// drills returns half of the drills. Even and odd seeds get different halves, so any six seeds in a row play each drill
// three times, once with a standby.
func (t *trial) drills() []drill {
	if t.seed%2 == 0 {
		return []drill{
			{"a typo that reaches every tenant", (*trial).drillTypo},
			{"a start with one kind unknown", (*trial).drillBlindStart},
			{"a replaced parent", (*trial).drillReplace},
			{"a restore of a parent with receipts", (*trial).drillRestoredReceipts},
			{"a prune from a stale cache", (*trial).drillStalePrune},
			{"kills during a rollout", drillRollout},
			{"hooks across kills and handovers", (*trial).drillHooks},
		}
	}
	return []drill{
		{"a script that unlabels every tenant", (*trial).drillScript},
		{"a typo while the children cannot be seen", (*trial).drillUnseenTypo},
		{"kills between writes and their answers", (*trial).drillCrashLoop},
		{"a clean-up that is blocked", (*trial).drillBlockedCleanUp},
		{"a restore of children before their parents", (*trial).drillRestore},
		{"a standby that takes over with a stale cache", (*trial).drillStaleStandby},
	}
}

// playDrills plays the seed's drills in a random order. It needs an API server that has no outage.
func (t *trial) playDrills() {
	drills := t.drills()
	for _, i := range t.random.Perm(len(drills)) {
		t.note("drill: %s", drills[i].name)
		drills[i].play(t)
	}
	if !t.findLastGap().IsZero() {
		t.t.Fatal("lost: an engine has reported a gap, though the API server still has every event")
	}
}

// variant returns 0, 1 or 2. Each of the three seeds in six that play a drill gets another.
func (t *trial) variant() int { return int((t.seed/2 + (t.seed-1)/6) % 3) }

// addParent creates a parent for a drill, and waits until it has its children and its record.
func (t *trial) addParent(name string) (*parent, snapshot) {
	p := t.newParent(name)
	p.spec.Group = "fixed"
	t.putParent(p)
	return p, t.converge()
}

// removeParent deletes a drill's parent, and waits until nothing is left of it.
func (t *trial) removeParent(p *parent) {
	t.unprotect("/" + p.name + "-")
	t.remove(p.ref())
	t.converge()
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
func (t *trial) trapAPI(what string, choose func(*http.Request) harness.Fault) *trap {
	t.note("proxy: %s", what)
	tr := &trap{choose: choose}
	for _, r := range t.replicas {
		r.proxy.Inject(tr.inject)
	}
	return tr
}

func (t *trial) trapService(what string, choose func(*http.Request) harness.Fault) *trap {
	t.note("service: %s", what)
	tr := &trap{choose: choose}
	t.service.inject(tr.inject)
	return tr
}

// awaitSprung waits until a request has met a trap's fault. It keeps running the drill's own checks meanwhile.
func (t *trial) awaitSprung(tr *trap, checks ...func()) {
	t.await("a request to meet the fault", func() error {
		for _, check := range checks {
			check()
		}
		if !tr.sprung.Load() {
			return errors.New("none has")
		}
		return nil
	})
}

// letWork gives the leader time for a mistake. It returns once that has been idle for a moment, or after a few seconds
// if a fault keeps it busy. Returning too early can miss a bug, but cannot fail a trial.
func (t *trial) letWork() {
	const idlePeriod, longest = 500 * time.Millisecond, 3 * time.Second
	t.awaitLeader()
	began := time.Now()
	idleSince, writes := began, 0
	for time.Since(idleSince) < idlePeriod && time.Since(began) < longest {
		time.Sleep(idlePeriod / 5)
		_, metrics, err := t.leader()
		now := len(t.h.Requests().Writes())
		if err != nil || now != writes || metrics.Sum("windvane_active_workers") > 0 {
			idleSince, writes = time.Now(), now
		}
	}
	t.checkInvariants()
}
