package concurrency

import "time"

// recoveryInterval is how long there must be no refusal for the limit to rise by a step. The steps follow the clock and
// not the responses, so that a busy engine draws no more refusals than a slow one as it tries a higher limit.
const recoveryInterval = time.Second

// refusalLimit is the limit that follows refusals. The zero value sets none.
type refusalLimit struct {
	limit int
	// since is the time of the last refusal or the last step, whichever is later.
	since time.Time
}

// observe takes a refusal. The server was full with the other requests in flight, so their number is the new limit.
func (r *refusalLimit) observe(others int, now time.Time) {
	r.limit, r.since = r.lower(max(others, 1)), now
}

// rise takes the steps that are due, and lifts the limit once it has passed maxLimit.
func (r *refusalLimit) rise() {
	for r.limit > 0 && time.Since(r.since) >= recoveryInterval {
		r.limit += 1 + r.limit/4
		r.since = r.since.Add(recoveryInterval)
		if r.limit > maxLimit {
			r.limit = 0
		}
	}
}

// allows reports whether a request may join those in flight.
func (r *refusalLimit) allows(inFlight int) bool { return r.limit == 0 || inFlight < r.limit }

// lower returns the lower of this limit and another.
func (r *refusalLimit) lower(other int) int {
	if r.limit == 0 {
		return other
	}
	return min(r.limit, other)
}
