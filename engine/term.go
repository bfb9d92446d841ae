package engine

import (
	"context"
	"time"

	"windvane.dev/windvane/engine/object/marks"
)

// leaderTerm is the period during which this replica leads, and so may write. Functions that a standby replica also
// calls receive a nil *leaderTerm there.
type leaderTerm struct {
	// workCtx is cancelled when shutdown begins. No new work may start after that.
	workCtx context.Context
	// writeCtx is cancelled when the Lease is lost or the grace period of the shutdown ends. It bounds every write.
	writeCtx context.Context
	signer   *marks.Signer
	// checkpoints holds how far the hooks and ticks of each rule have come, in this term or an earlier one.
	checkpoints *checkpoints
	// cacheMayBeStaleUntil is set after a failover. Until then, caches that were filled on standby may still lack the
	// last writes of the previous leader.
	cacheMayBeStaleUntil time.Time
}
