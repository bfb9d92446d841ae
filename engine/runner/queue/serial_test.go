package queue

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestASerialRuleHasOneKeyInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, 4, "serial")
		f.SetSerial(id("serial"), true)
		f.fill("serial", "a", 5, Fresh)
		f.fill("serial", "b", 5, Bulk)
		stop := f.run(func(Key) time.Duration { return time.Second })
		time.Sleep(time.Minute)
		stop()
		if len(f.starts) != 10 || f.peak != 1 {
			t.Errorf("%d keys have started, and up to %d at once", len(f.starts), f.peak)
		}
	})
}
