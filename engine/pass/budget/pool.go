package budget

import "sync/atomic"

const (
	// DefaultLimit is the GOMEMLIMIT that the chart sets by default: 90% of 512 MiB.
	DefaultLimit = (512 << 20) * 9 / 10
	// minLimit keeps the budgets usable under a GOMEMLIMIT that is set low only to collect garbage more often.
	minLimit = 48 << 20
	// freeBytes is what every pass may use without asking the pool. The number of workers bounds its total.
	freeBytes = 1 << 20
	// mediumBytes is the most that a pass may use and still get the part of the pool that is closed to large ones.
	mediumBytes = 8 << 20
)

// Pool is the memory that all passes of a process share. It is safe for concurrent use.
//
// A pass that outgrows freeBytes takes from a shared part. If that is full it takes the reserve, which has room for the
// largest pass and serves one at a time. If that is taken too, the pass ends and is tried again. So no pass holds
// memory or a worker while it waits, the holder of the reserve can always finish, and a small pass is never refused.
type Pool struct {
	perPass, shared int
	// advice says what to do about a pass that needs more than perPass.
	advice string
	// taken is how much of shared is in use.
	taken atomic.Int64
	// reserve and dryRunReserve each hold a token while they are in use. Dry runs have a reserve of their own,
	// so that the check of an edit never waits for a slow pass, which may be the one that the edit is meant to stop.
	reserve, dryRunReserve chan struct{}
}

// NewPool returns the pool of a process with a soft memory limit.
// One pass may use a third of the limit, and all together half of it.
func NewPool(limit int64) *Pool {
	limit = max(limit, minLimit)
	return &Pool{
		perPass:       int(limit / 3),
		shared:        int(limit / 6),
		advice:        "render or look up less, or raise the engine's memory limit",
		reserve:       make(chan struct{}, 1),
		dryRunReserve: make(chan struct{}, 1),
	}
}

// NewTenantPool returns the pool of one tenant's passes, which is the smallest that a process can have.
func NewTenantPool() *Pool {
	pool := NewPool(minLimit)
	pool.advice = "render, compute or look up less"
	return pool
}

// ExtraPasses returns how many more passes than usual may run at once. What they use without asking the pool is at
// most an eighth of the process's limit.
func (p *Pool) ExtraPasses() int { return p.shared * 3 / 4 / freeBytes }

// IsTight reports whether large passes use so much that more of them might find no room.
func (p *Pool) IsTight() bool { return len(p.reserve) > 0 || p.taken.Load() > int64(p.shared/4) }

// take takes more of the shared part for a pass that then uses a total, and reports whether there was room.
// Large passes leave half of it to the others.
func (p *Pool) take(bytes, total int) bool {
	capacity := p.shared
	if total > mediumBytes {
		capacity /= 2
	}
	for {
		taken := p.taken.Load()
		if taken+int64(bytes) > int64(capacity) {
			return false
		}
		if p.taken.CompareAndSwap(taken, taken+int64(bytes)) {
			return true
		}
	}
}

func (p *Pool) giveBack(bytes int) {
	if bytes > 0 {
		p.taken.Add(-int64(bytes))
	}
}
