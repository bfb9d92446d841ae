// Package cores keeps GOMAXPROCS at 1 for as long as one core is enough.
//
// The engine mostly waits for the API server, and works in short bursts. With idle cores, the Go scheduler wakes
// another thread for each goroutine that becomes runnable, which costs more CPU than the work that the thread takes
// over. docs/performance.md has the measurement.
package cores

import (
	"context"
	"os"
	"runtime"
	"time"
)

const (
	// period is how often the load is sampled.
	period = 200 * time.Millisecond
	// busyLoad is the share of one core above which the process switches to all cores.
	busyLoad = 0.6
	// coolDown is how long the load must stay below busyLoad before the process returns to one core.
	coolDown = 2 * time.Second
)

// Govern adjusts GOMAXPROCS to the load until the context is cancelled. It does nothing if the GOMAXPROCS environment
// variable is set, or if the operating system does not report CPU time.
func Govern(ctx context.Context) {
	if cpuTime() > 0 && os.Getenv("GOMAXPROCS") == "" {
		govern(ctx, cpuTime, func() { runtime.GOMAXPROCS(1) }, runtime.SetDefaultGOMAXPROCS)
	}
}

func govern(ctx context.Context, cpuTime func() time.Duration, useOne, useAll func()) {
	useOne()
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	// scaleDownAt is when the process will return to one core. It is zero while the process is on one core.
	var scaleDownAt time.Time
	for {
		began := time.Now()
		used := cpuTime()
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := time.Now()
		switch load := float64(cpuTime()-used) / float64(now.Sub(began)); {
		case load > busyLoad:
			if scaleDownAt.IsZero() {
				useAll()
			}
			scaleDownAt = now.Add(coolDown)
		case !scaleDownAt.IsZero() && now.After(scaleDownAt):
			scaleDownAt = time.Time{}
			useOne()
		}
	}
}
