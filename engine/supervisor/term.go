package supervisor

import (
	"context"
	"time"

	"windvane.dev/windvane/engine/object/marks"
)

// LeaderTerm is the period during which this replica leads, and so may write. Functions that a standby replica also
// calls receive a nil *LeaderTerm there.
type LeaderTerm struct {
	// WorkCtx is cancelled when shutdown begins. No new work may start after that.
	WorkCtx context.Context
	// WriteCtx is cancelled when the Lease is lost or the grace period of the shutdown ends. It bounds every write.
	WriteCtx context.Context
	Signer   *marks.Signer
	// CacheMayBeStaleUntil is set after a failover. Until then, caches that were filled on standby may still lack the
	// last writes of the previous leader.
	CacheMayBeStaleUntil time.Time
}
