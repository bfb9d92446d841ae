package chaos

import (
	"errors"
	"fmt"
	"syscall"
	"time"
)

// patience is the timeout of a wait. It allows for the engine's backoff after a long run of faults.
const patience = 4 * time.Minute

// monitor waits for conditions. Meanwhile it restarts the engines that exit, and checks the invariants.
type monitor struct {
	api     *client
	engines *engines
	auditor *auditor
	// stagedRule is the rule whose rollout is shown when a wait fails.
	stagedRule string
}

// await polls check until it returns nil.
func (m *monitor) await(what string, check func() error) {
	const shortest, longest = 100 * time.Millisecond, 2 * time.Second
	deadline := time.Now().Add(patience)
	for pause := shortest; ; pause = min(pause*3/2, longest) {
		if m.engines.restartExited() {
			pause = 3 * shortest
		}
		m.auditor.check()
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			rollout := m.api.windvane("rollout", "status", m.stagedRule).Stdout
			m.api.h.Must(fmt.Errorf("after waiting %s for %s:\n%w\n%s", patience, what, err, rollout))
		}
		time.Sleep(pause)
	}
}

func (m *monitor) awaitLeader() (leader *replica) {
	m.await("a leader", func() (err error) {
		leader, _, err = m.engines.leader()
		return err
	})
	return leader
}

// awaitHold waits until the delete guard holds a rule.
func (m *monitor) awaitHold(rule string) {
	m.await("the delete guard", func() error {
		_, metrics, err := m.engines.leader()
		if err == nil && !isHeld(metrics, rule) {
			err = fmt.Errorf("rule %s is not held", rule)
		}
		return err
	})
	m.api.note("%s is held", rule)
}

// awaitSprung waits until a request has met a trap's fault. It keeps running the drill's own checks meanwhile.
func (m *monitor) awaitSprung(tr *trap, checks ...func()) {
	m.await("a request to meet the fault", func() error {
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
func (m *monitor) letWork() {
	const idlePeriod, longest = 500 * time.Millisecond, 3 * time.Second
	m.awaitLeader()
	began := time.Now()
	idleSince, writes := began, 0
	for time.Since(idleSince) < idlePeriod && time.Since(began) < longest {
		time.Sleep(idlePeriod / 3)
		m.auditor.check()
		_, metrics, err := m.engines.leader()
		if err != nil || m.auditor.writes != writes || metrics.Sum("windvane_active_workers") > 0 {
			idleSince, writes = time.Now(), m.auditor.writes
		}
	}
}

// handOver ends the leader with SIGTERM, and calls meanwhile. If there is a standby, it waits until that leads. It
// restarts no engine, as the old leader might otherwise be elected again.
func (m *monitor) handOver(meanwhile func()) {
	leader := m.awaitLeader()
	m.api.note("SIGTERM to the leader")
	leader.engine.Process().Signal(syscall.SIGTERM)
	meanwhile()
	m.api.h.Eventually("the handover", func() error {
		if leader.engine.Running() {
			return errors.New("the old leader still runs")
		}
		if len(m.engines.wanted) == 1 {
			return nil
		}
		_, _, err := m.engines.leader()
		return err
	})
}
