package pass

import (
	"context"
	"errors"
	"testing"
)

func TestPassesShareThePool(t *testing.T) {
	const mib = 1 << 20
	pool := NewMemoryPool(240 * mib) // A pass may have 80 MiB, and 40 MiB are shared.
	var accounts []*memoryAccount
	for _, step := range []struct {
		what  string
		bytes int
		want  Reason
	}{
		{"more than a pass may have", 81 * mib, Failed},
		{"the largest pass, in the reserve", 80 * mib, Reconciled},
		{"a second one", 80 * mib, Stale},
		{"a large pass, in the shared part", 20 * mib, Reconciled},
		{"a large pass, in the half that is closed to it", 10 * mib, Stale},
		{"a medium pass", 8 * mib, Reconciled},
		{"a second one", 8 * mib, Reconciled},
		{"a third one", 8 * mib, Reconciled},
		{"one too many", 8 * mib, Stale},
		{"a small pass", mib, Reconciled},
	} {
		account := &memoryAccount{pool: pool}
		accounts = append(accounts, account)
		if got, _ := classify(account.allocate(step.bytes)); got != step.want {
			t.Errorf("%s: got %s, want %s", step.what, got, step.want)
		}
	}

	dryRun := &memoryAccount{pool: pool, dryRun: t.Context()}
	if err := dryRun.allocate(80 * mib); err != nil {
		t.Errorf("a dry run got %v beside real passes", err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := (&memoryAccount{pool: pool, dryRun: cancelled}).allocate(2 * mib); !errors.Is(err, errMemoryInUse) {
		t.Errorf("a second dry run got %v", err)
	}

	for _, account := range append(accounts, dryRun) {
		account.close()
	}
	if taken := pool.taken.Load(); taken != 0 || len(pool.reserve)+len(pool.dryRunReserve) != 0 {
		t.Errorf("%d bytes or a reserve are still taken", taken)
	}
}

func TestAnActionGivesBackWhatItRendered(t *testing.T) {
	account := &memoryAccount{pool: NewMemoryPool(240 << 20)}
	for range 3 {
		if err := account.allocate(70 << 20); err != nil {
			t.Fatal(err)
		}
		account.endAction()
	}
	account.keep(70 << 20)
	account.endAction()
	if account.allocate(70<<20) == nil {
		t.Error("what the pass keeps has been given back too")
	}
}
