// Package cores keeps a process on one core for as long as one is enough.
//
// An engine mostly waits for the API server, in short bursts of work. With cores
// to spare, Go wakes another thread for each goroutine that becomes ready, and
// that costs more than the work which it takes over.
package cores

import (
	"context"
	"os"
	"runtime"
	"time"
)

const (
	// A period in which the process has used more than this share of one core brings in all cores.
	period, busy = 200 * time.Millisecond, 0.6
	// calm is how long they stay after the last such period.
	calm = 2 * time.Second
)

// Govern sets how many cores the process uses, until the context ends. It does
// nothing if the user has set GOMAXPROCS, or the system does not tell the load.
func Govern(ctx context.Context) {
	if cpuTime() > 0 && os.Getenv("GOMAXPROCS") == "" {
		govern(ctx, cpuTime, func() { runtime.GOMAXPROCS(1) }, runtime.SetDefaultGOMAXPROCS)
	}
}

func govern(ctx context.Context, cpuTime func() time.Duration, useOne, useAll func()) {
	useOne()
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	// calmAt is when one core will be enough again, and zero while it is.
	var calmAt time.Time
	for {
		began, used := time.Now(), cpuTime()
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := time.Now()
		switch load := float64(cpuTime()-used) / float64(now.Sub(began)); {
		case load > busy:
			if calmAt.IsZero() {
				useAll()
			}
			calmAt = now.Add(calm)
		case !calmAt.IsZero() && now.After(calmAt):
			calmAt = time.Time{}
			useOne()
		}
	}
}
