package engine

import (
	"time"

	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/runner"
)

// The counts of objects are stored once a rule has come to rest, and in the long run once in countsInterval.
const countsDelay, countsInterval, countsBurst = 200 * time.Millisecond, 10 * time.Second, 30

// tally is what a rule has come to, over all its objects.
type tally struct {
	objects, children int
	failures          runner.Failures
}

// count gives the counts to store, which are the stored ones while passes are under way.
func (s *supervisor) count() tally {
	stored := tally{s.entry.Objects, s.entry.Children, runner.Failures{Count: s.entry.Failing, First: s.entry.Failure}}
	s.counted.Store(false)
	r := s.active.Load()
	if r == nil || r.world.Syncing() {
		return stored
	}
	queued, active := s.queue.Len(s.name)
	now := tally{failures: r.runner.Failures()}
	now.objects, now.children = r.runner.Counts()
	now.failures.First = ledger.StoredMessage(now.failures.First)
	switch {
	case now == stored:
	case queued > 0 || active > 0 && time.Since(s.countedAt) < countsInterval:
		s.again(countsDelay)
		return stored
	case !s.counts.Allow():
		s.again(countsInterval)
		return stored
	}
	s.countedAt = time.Now()
	return now
}
