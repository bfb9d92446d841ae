package engine

import (
	"context"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/process/metrics"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world/live"
	"windvane.dev/windvane/rules"
)

// The defaults of the flags of these names.
const (
	DefaultWorkers    = 16
	DefaultMaxDeletes = 25
)

// Config says what an engine runs, and where.
type Config struct {
	// Config names the cluster and the instance. Without Send, requests go to the network.
	live.Config

	// Paths, ConfigMaps and Files are where rules come from.
	Paths      []string
	ConfigMaps bool
	Files      []rules.File

	Workers, MaxDeletes int
	LeaderElect         bool
	// Metrics may be nil.
	Metrics *metrics.Metrics

	// The rest is optional.

	// Ready is called once, when every rule has started or has been found unable to.
	Ready func()
	// StateChanged and Observe are told of each change of a rule's state, and of each turn.
	StateChanged func(rule, state, message string)
	Observe      func(rule string, ref object.Ref, turn runner.Outcome)
	// Now replaces the clock that rules see. Each value from Advanced says that it has jumped.
	Now      func() time.Time
	Advanced <-chan struct{}
}

// tenure is the time for which an engine may act.
type tenure struct {
	// stop ends when no new work may begin, and lost when nothing more may be written.
	stop, lost context.Context
	signer     *marks.Signer
	// waryUntil is when caches that were filled under another leader can no longer be behind it.
	waryUntil time.Time
}
