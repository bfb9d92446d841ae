package supervisor

import (
	"context"
	"slices"
	"sync"

	"windvane.dev/windvane/engine/ledger"
)

// finalizedLog is the pass.FinalizedLog of one rule, which it keeps in the rule's ledger entry.
type finalizedLog struct {
	ledger ledgerStore
	rule   string

	mu sync.Mutex
	// unstored holds the IDs whose write has not succeeded yet. Each write stores them all, so that
	// objects which are finalized at the same time share one.
	unstored []string
}

func (l *finalizedLog) Has(id string) bool {
	l.mu.Lock()
	unstored := slices.Contains(l.unstored, id)
	l.mu.Unlock()
	entry, _ := l.ledger.Entry(l.rule)
	return unstored || entry.Finalized.Has(id)
}

func (l *finalizedLog) Add(ctx context.Context, id string) error {
	l.mu.Lock()
	if !slices.Contains(l.unstored, id) {
		l.unstored = append(l.unstored, id)
	}
	l.mu.Unlock()

	var written []string
	err := l.ledger.Update(ctx, l.rule, func(entry *ledger.Entry) {
		l.mu.Lock()
		defer l.mu.Unlock()
		written = slices.Clone(l.unstored)
		entry.Finalized = entry.Finalized.With(written...)
	})
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.unstored = slices.DeleteFunc(l.unstored, func(id string) bool { return slices.Contains(written, id) })
	}
	return err
}
