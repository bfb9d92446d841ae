package supervisor

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/pass/budget"
)

const (
	// tenantParallel is how many writes of one pass of a tenant rule may be in flight.
	tenantParallel = 4
	// tenantLedgerWrites is how many updates of the ledger all tenants together may have in flight.
	tenantLedgerWrites = 8
)

// tenantLimits gives the supervisors of tenant rules their limits. It is safe for concurrent use.
type tenantLimits struct {
	ledgerWrites *semaphore.Weighted

	mu sync.Mutex
	// options is keyed by namespace.
	options map[string]*Options
}

func newTenantLimits() *tenantLimits {
	return &tenantLimits{ledgerWrites: semaphore.NewWeighted(tenantLedgerWrites), options: map[string]*Options{}}
}

// apply returns the dependencies for a rule of a tenant. The passes of a tenant share memory only with each other, so
// they cannot crowd out another's.
func (t *tenantLimits) apply(namespace string, deps dependencies) dependencies {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.options[namespace] == nil {
		options := *deps.options
		options.Memory, options.Workers = budget.NewTenantPool(), min(options.Workers, tenantParallel)
		t.options[namespace] = &options
	}
	deps.options = t.options[namespace]
	deps.ledger = limitedLedger{ledgerStore: deps.ledger, writes: t.ledgerWrites}
	return deps
}

// limitedLedger makes updates take turns. A thousand rules that start together would otherwise open hundreds of
// connections, and fill the API server's queue ahead of the platform's rules.
type limitedLedger struct {
	ledgerStore
	writes *semaphore.Weighted
}

func (l limitedLedger) Update(ctx context.Context, name string, change func(*ledger.Entry)) error {
	if err := l.writes.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.writes.Release(1)
	return l.ledgerStore.Update(ctx, name, change)
}
