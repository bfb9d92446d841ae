package concurrency

import (
	"math"
	"sync/atomic"
	"time"
)

const (
	// distantRoundTrip is the least round trip of a server that counts as distant.
	distantRoundTrip = 5 * time.Millisecond
	// tolerance is the latency at which the limit settles, in round trips. A request then spends as long in the server
	// as on the network, so the server is kept busy and its queue stays short.
	tolerance = 2
)

// distance estimates the network's round trip to a server, as the least time that a request has taken. It never
// forgets that time: under lasting load a fresh estimate would include the queue, and raise the limit without end.
type distance struct{ least atomic.Int64 }

// observe takes the time of a request, and returns the new estimate.
func (d *distance) observe(took time.Duration) time.Duration {
	took = max(took, 1) // Zero stands for no estimate.
	for {
		least := d.least.Load()
		if least != 0 && least <= int64(took) {
			return time.Duration(least)
		}
		if d.least.CompareAndSwap(least, int64(took)) {
			return took
		}
	}
}

func (d *distance) isDistant() bool {
	least := time.Duration(d.least.Load())
	return least == 0 || least >= distantRoundTrip
}

// latencyLimit is the limit that follows latency. It changes after each round, which is as many responses as the limit.
type latencyLimit struct {
	limit int
	// These describe the present round: its responses, their summed latency, and the most requests in flight.
	responses    int
	total        time.Duration
	mostInFlight int
}

// observe takes the latency of a response, the round trip, and the requests in flight including this one.
func (l *latencyLimit) observe(took, roundTrip time.Duration, inFlight int) {
	l.responses++
	l.total += took
	l.mostInFlight = max(l.mostInFlight, inFlight)
	if l.responses < l.limit {
		return
	}
	mean := float64(l.total) / float64(l.responses)
	// A change shows in the latency only a round later. The square root keeps the limit from swinging meanwhile.
	factor := max(math.Sqrt(tolerance*float64(roundTrip)/mean), 0.5)
	// Flat latency says nothing about many more requests than there have been, so the limit stays within twice those.
	limit := min(int(float64(l.limit)*factor), 2*l.mostInFlight, maxLimit)
	*l = latencyLimit{limit: max(limit, baseLimit)}
}
