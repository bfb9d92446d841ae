package budget

import (
	"context"
	"errors"
	"reflect"
	"testing"
)

func TestPassesShareThePool(t *testing.T) {
	const mib = 1 << 20
	pool := NewPool(240 * mib) // A pass may have 80 MiB, and 40 MiB are shared.
	tooMuch := &LimitError{pool: pool}
	var accounts []*Account
	for _, step := range []struct {
		what  string
		bytes int
		want  error
	}{
		{"more than a pass may have", 81 * mib, tooMuch},
		{"the largest pass, in the reserve", 80 * mib, nil},
		{"a second one", 80 * mib, ErrInUse},
		{"a large pass, in the shared part", 20 * mib, nil},
		{"a large pass, in the half that is closed to it", 10 * mib, ErrInUse},
		{"a medium pass", 8 * mib, nil},
		{"a second one", 8 * mib, nil},
		{"a third one", 8 * mib, nil},
		{"one too many", 8 * mib, ErrInUse},
		{"a small pass", mib, nil},
	} {
		account := &Account{pool: pool}
		accounts = append(accounts, account)
		if got := account.Allocate(step.bytes); !reflect.DeepEqual(got, step.want) {
			t.Errorf("%s: got %v, want %v", step.what, got, step.want)
		}
	}

	dryRun := &Account{pool: pool, dryRun: t.Context()}
	if err := dryRun.Allocate(80 * mib); err != nil {
		t.Errorf("a dry run got %v beside real passes", err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := (&Account{pool: pool, dryRun: cancelled}).Allocate(2 * mib); !errors.Is(err, ErrInUse) {
		t.Errorf("a second dry run got %v", err)
	}

	for _, account := range append(accounts, dryRun) {
		account.Close()
	}
	if taken := pool.taken.Load(); taken != 0 || len(pool.reserve)+len(pool.dryRunReserve) != 0 {
		t.Errorf("%d bytes or a reserve are still taken", taken)
	}
}

func TestAnActionGivesBackWhatItRendered(t *testing.T) {
	account := &Account{pool: NewPool(240 << 20)}
	for range 3 {
		if err := account.Allocate(70 << 20); err != nil {
			t.Fatal(err)
		}
		account.EndAction()
	}
	account.Keep(70 << 20)
	account.EndAction()
	if account.Allocate(70<<20) == nil {
		t.Error("what the pass keeps has been given back too")
	}
}
