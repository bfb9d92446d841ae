package engine

import (
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/runner/queue"
)

func (s *supervisor) due(ref object.Ref, fresh bool) {
	priority := queue.Bulk
	if fresh {
		priority = queue.Fresh
	}
	s.queue.Add(queue.Key{Rule: s.name, Object: ref}, priority)
}

// turn gives one object its turn, and reports what came of it.
func (e *engine) turn(key queue.Key) {
	s := e.supervisor(key.Rule)
	r := s.begin()
	if r == nil {
		return
	}
	defer s.end(r)
	began, session := time.Now(), r.world.ClientFor(key.Object)
	session.Stopping = r.stopping.Done()
	turn := r.runner.Process(e.tenure.Load().lost, session, key.Object, e.Now())
	session.End(turn.Passed)

	wakeAt := turn.WakeAt
	if !wakeAt.IsZero() {
		wakeAt = time.Now().Add(wakeAt.Sub(e.Now()))
	}
	e.queue.AddAt(key, wakeAt)
	for _, result := range turn.Results {
		if result.Hook == "" {
			e.Metrics.Pass(s.name, string(result.Reason), time.Since(began))
		}
		s.report(key.Object, result)
	}
	if e.Observe != nil {
		e.Observe(s.name, key.Object, turn)
	}
}

// begin gives the active revision, which stays open until end.
func (s *supervisor) begin() *revision {
	if s == nil {
		return nil
	}
	s.swapping.RLock()
	defer s.swapping.RUnlock()
	r := s.active.Load()
	if r != nil {
		r.turns.Add(1)
	}
	return r
}

// runner gives that of the active revision, or nil.
func (s *supervisor) runner() *runner.Runner {
	s.swapping.RLock()
	defer s.swapping.RUnlock()
	if r := s.active.Load(); r != nil {
		return r.runner
	}
	return nil
}

func (s *supervisor) end(r *revision) {
	r.turns.Done()
	if !s.counted.Swap(true) {
		time.AfterFunc(countsDelay, s.nudge)
	}
}
