package supervisor

import (
	"errors"
	"slices"
	"testing"
	"time"

	"windvane.dev/windvane/engine/impact"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/source/ruleset"
)

func TestABadEditKeepsTheLastGoodRevision(t *testing.T) {
	f, good := running(t)
	bad := ruleset.Desired{Revision: "bad", LoadError: "r.yaml:7:3: unknown key"}
	f.declare(bad)
	f.expect(ledger.Invalid, good)

	f.restart()
	f.declare(bad)
	f.expect(ledger.Invalid, good)
	if entry := f.ledger.entries["r"]; entry.GoodRevision != good.Revision || entry.Message != bad.LoadError {
		t.Errorf("the entry is %+v", entry)
	}
	if want := []string{ledger.Running, ledger.Invalid}; !slices.Equal(f.cluster.events, want) {
		t.Errorf("the Events are %v, want one for each transition: %v", f.cluster.events, want)
	}
}

func TestAHeldRevisionIsRecheckedWithBackoffAndStartsOnApproval(t *testing.T) {
	f, good := running(t)
	next := f.compile("2h")
	cache := f.cluster.cache(next)
	cache.held = &impact.Held{Count: 30, Limit: 25}
	f.declare(ruleset.Desired{Rule: next})
	for i, seconds := range []int{2, 4, 8, 16, 32, 64, 128, 256} {
		f.advance(time.Duration(seconds)*time.Second - time.Millisecond)
		f.reconcile()
		if cache.dryRuns != i+1 {
			t.Fatalf("there were %d dry runs before the backoff of %d s ended, want %d", cache.dryRuns, seconds, i+1)
		}
		f.advance(time.Millisecond)
		f.expect(ledger.Held, good)
	}
	if delay := f.supervisor.revisions.open(next).admission.retryAt.Sub(f.clock.Now()); delay != 5*time.Minute {
		t.Errorf("the longest backoff is %s", delay)
	}

	approved := f.compile("2h")
	approved.Approved = approved.Revision
	f.declare(ruleset.Desired{Rule: approved})
	f.expect(ledger.Running, next)
}

func TestTheLastGoodRevisionDoesNotStartWhileTheNewestIsPending(t *testing.T) {
	f, good := running(t)
	f.restart()
	next := f.compile("2h")
	cache := f.cluster.cache(next)
	cache.health.Pending = true
	f.declare(ruleset.Desired{Rule: next})
	f.expect("", nil)
	if f.supervisor.ready.Load() {
		t.Error("the supervisor is ready while its watches sync")
	}

	cache.health.Pending = false
	cache.health.Blocked = &kube.NotServedError{}
	f.reconcile()
	f.expect(ledger.Waiting, good)
}

func TestARevisionDoesNotStartUntilItIsStored(t *testing.T) {
	f := newFixture(t)
	rule := f.compile("1h")
	f.ledger.err = errors.New("unavailable")
	f.declare(ruleset.Desired{Rule: rule})
	f.expect("", nil)
	f.ledger.err = nil
	f.advance(time.Second)
	f.expect(ledger.Running, rule)
}

func TestADeletedEntryIsRestored(t *testing.T) {
	f, rule := running(t)
	clear(f.ledger.entries)
	f.reconcile()
	if entry := f.ledger.entries["r"]; entry.Text != rule.Text || len(entry.Finalizers) != 1 {
		t.Errorf("the entry is %+v", entry)
	}
}

func TestRemovalWaitsThirtySeconds(t *testing.T) {
	f, _ := running(t)
	f.declare(ruleset.Desired{})
	f.advance(30*time.Second - time.Millisecond)
	f.reconcile()
	f.expect(ledger.Removed, nil)
	if f.gone || f.cluster.removedScopes > 0 {
		t.Fatal("the rule was cleaned up within the grace period")
	}
	f.advance(time.Millisecond)
	if !f.gone || f.cluster.removedScopes != 1 || len(f.ledger.entries) > 0 {
		t.Errorf("gone is %t, with %d scopes cleaned up and the ledger %v", f.gone, f.cluster.removedScopes, f.ledger.entries)
	}
}

func TestARuleThatComesBackGetsANewGracePeriod(t *testing.T) {
	f, rule := running(t)
	for range 2 {
		f.declare(ruleset.Desired{})
		f.advance(20 * time.Second)
		f.declare(ruleset.Desired{Rule: rule})
		f.expect(ledger.Running, rule)
	}
	if f.cluster.removedScopes > 0 {
		t.Error("the finalizers were removed")
	}
}

func TestAShortWatchFailureDoesNotShow(t *testing.T) {
	f, rule := running(t)
	health := &f.cluster.cache(rule).health
	for _, err := range []error{errors.New("connection reset"), nil, errors.New("connection reset")} {
		health.Blocked = err
		f.reconcile()
		f.advance(4 * time.Second)
		f.expect(ledger.Running, rule)
	}
	f.advance(time.Second)
	f.expect(ledger.Waiting, rule)
}

func TestAPauseStopsTheRuleUntilItExpires(t *testing.T) {
	f, rule := running(t)
	f.ledger.pauses = map[string]ledger.Pause{"r": {Revision: rule.Revision, Until: f.clock.Now().Add(time.Minute)}}
	f.reconcile()
	f.expect(ledger.Suspended, nil)
	f.advance(time.Minute)
	f.expect(ledger.Running, rule)
}

func TestAStandbyWritesNothing(t *testing.T) {
	f, good := running(t)
	writes := func() int {
		return f.ledger.writes + f.cluster.crdWrites + f.cluster.removedScopes + len(f.cluster.events)
	}
	before := writes()
	f.term = nil
	f.restart()

	f.declare(ruleset.Desired{Rule: f.compile("2h")})
	f.expect("", nil)
	if open := len(f.supervisor.revisions.byHash); open != 2 {
		t.Errorf("%d revisions have watches, want the newest and the last good one", open)
	}
	f.declare(ruleset.Desired{Rule: good})
	f.expect(ledger.Running, nil)
	f.declare(ruleset.Desired{})
	f.advance(time.Hour)
	f.expect(ledger.Removed, nil)
	if got := writes() - before; got != 0 {
		t.Errorf("the standby made %d writes", got)
	}
}
