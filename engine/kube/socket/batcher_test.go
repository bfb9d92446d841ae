package socket

import (
	"testing"
	"time"
)

// traffic is a steady flow of messages.
type traffic struct {
	gap   time.Duration
	bytes int
	// takesTurns is true if the next message is sent only after the last one was read.
	takesTurns bool
}

// delayedShare plays traffic to a batcher, and returns the share of the messages that were read late.
func delayedShare(flow traffic) float64 {
	const messages = 2000
	var b batcher
	now, delayed := time.Unix(0, 0), 0
	for sent := 0; sent < messages; {
		arrived, took := 1, flow.gap
		if b.active {
			if took = batchPeriod; !flow.takesTurns {
				arrived = int(batchPeriod / flow.gap)
			}
			delayed += arrived
		}
		sent += arrived
		now = now.Add(took)
		b.bytes += arrived * flow.bytes
		b.drained(now)
	}
	return float64(delayed) / messages
}

func TestOnlyABusyWatchIsReadInBatches(t *testing.T) {
	for name, c := range map[string]struct {
		flow        traffic
		least, most float64
	}{
		"a busy watch":           {traffic{gap: 2 * time.Millisecond, bytes: 5000}, 0.95, 1.01},
		"a quiet watch":          {traffic{gap: 20 * time.Millisecond, bytes: 5000}, 0, 0},
		"a list":                 {traffic{gap: time.Millisecond, bytes: 64 << 10}, 0, 0},
		"one edit after another": {traffic{gap: 2 * time.Millisecond, bytes: 5000, takesTurns: true}, 0, 1.0 / sampleSize},
		"wake-ups with no data":  {traffic{gap: time.Millisecond}, 0, 0},
	} {
		if got := delayedShare(c.flow); got < c.least || got > c.most {
			t.Errorf("%s: %.3f of the messages were late, want %.3f to %.3f", name, got, c.least, c.most)
		}
	}
}

func TestBatchingEndsWhenAPeriodBringsNothingOrTooMuch(t *testing.T) {
	for _, arrived := range []int{0, maxBatchBytes} {
		b := batcher{active: true, messageBytes: 100, bytes: arrived}
		if b.drained(time.Unix(0, 0)); b.active {
			t.Errorf("batching goes on after a period with %d bytes", arrived)
		}
	}
}
