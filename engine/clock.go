package engine

import (
	"context"
	"time"
)

const (
	// clockCheckInterval is how often the wall clock is compared with the monotonic one.
	clockCheckInterval = 5 * time.Second
	// minClockJump is the least difference between the two that counts as a jump.
	minClockJump = time.Second
)

// resyncOnClockJumps enqueues every object when the time that rules see jumps: the clock is set, the machine wakes from
// sleep, or a rule test skips ahead. The queue's timers are monotonic, so those that wait for a time of day must be set
// again. An object whose timer is not due gets no pass.
func (e *engine) resyncOnClockJumps(ctx context.Context) {
	for {
		before := e.Clock.Now()
		select {
		case <-ctx.Done():
			return
		case <-e.Advanced:
		case <-e.Clock.After(clockCheckInterval):
			now := e.Clock.Now()
			jump := now.Round(0).Sub(before.Round(0)) - now.Sub(before)
			if jump.Abs() < minClockJump {
				continue
			}
			e.Log.Warn("the clock has jumped", "by", jump.Round(time.Second).String())
		}
		e.supervisors.ResetTimers()
	}
}
