package engine

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/process/metrics"
	"windvane.dev/windvane/engine/runner"
)

// report logs one line for each thing that a pass did, and for an outcome that is news.
func (s *supervisor) report(ref object.Ref, result pass.Result) {
	for _, change := range result.Changes {
		level, text := describeChange(change)
		if change.Effect != pass.Logged && change.Effect != pass.Warned {
			s.Metrics.Write(s.name, string(change.Effect))
		}
		if change.Ref == ref && change.Effect != pass.Logged && change.Effect != pass.Warned || ref.Name == "" {
			s.log.LogAttrs(context.Background(), level, text)
		} else {
			s.log.LogAttrs(context.Background(), level, text, slog.String("object", ref.String()))
		}
	}
	level, what := slog.LevelDebug, string(result.Reason)
	switch {
	case result.Abandoned:
		level, what = slog.LevelError, "gave up"
	case result.Changed && (result.Reason == pass.Failed || result.Reason == pass.Conflict):
		level = slog.LevelWarn
	case result.Changed:
		level = slog.LevelInfo
	}
	if !s.log.Enabled(context.Background(), level) {
		return
	}
	if result.Hook != "" {
		what = fmt.Sprintf("hook %s: %s", result.Hook, what)
	}
	if result.Message != "" {
		what += ": " + result.Message
	}
	s.log.LogAttrs(context.Background(), level, what, slog.String("object", ref.String()))
}

func describeChange(change pass.Change) (slog.Level, string) {
	switch change.Effect {
	case pass.Logged:
		return slog.LevelInfo, change.Detail
	case pass.Warned:
		return slog.LevelWarn, change.Detail
	case pass.Recorded:
		return slog.LevelDebug, "recorded " + change.Detail + " on " + change.Ref.String()
	case pass.StatusWritten:
		return slog.LevelInfo, "wrote the status of " + change.Ref.String()
	case pass.Sent:
		return slog.LevelInfo, "sent " + change.Detail + " for " + change.Ref.String()
	case pass.Emitted:
		return slog.LevelInfo, "recorded an Event on " + change.Ref.String() + ": " + change.Detail
	default:
		return slog.LevelInfo, string(change.Effect) + " " + change.Ref.String()
	}
}

// hookDropped gives a function that counts each lost event, and logs some.
func (s *supervisor) hookDropped() func(object.Ref) {
	sometimes := &rate.Sometimes{Interval: 10 * time.Second}
	return func(ref object.Ref) {
		s.Metrics.HookDropped(s.name)
		sometimes.Do(func() {
			s.log.Error(fmt.Sprintf("the backlog of hooks is full, so events are dropped; the limit is %d for an object and %d for a rule",
				runner.MaxObjectBacklog, runner.MaxRuleBacklog), "object", ref.String())
		})
	}
}

func (e *engine) gauges() metrics.Gauges {
	gauges := metrics.Gauges{QueueDepth: map[string]int{}, ActiveWorkers: map[string]int{}, Objects: map[string]int{}, Failing: map[string]int{}}
	gauges.CacheObjects, gauges.Watches = e.clusters.Sizes()
	e.eachSupervisor(func(s *supervisor) {
		gauges.QueueDepth[s.name], gauges.ActiveWorkers[s.name] = e.queue.Len(s.name)
		if runner := s.runner(); runner != nil {
			gauges.Objects[s.name], _ = runner.Counts()
			gauges.Failing[s.name] = runner.Failures().Count
		}
	})
	return gauges
}

// reportFinalizers says, as the engine ends, what will wait for its return.
func (e *engine) reportFinalizers() {
	e.eachSupervisor(func(s *supervisor) {
		if r := s.active.Load(); r != nil && r.rule.Finalizer != nil {
			s.log.Info(fmt.Sprintf("the finalizer %s stays on the rule's objects, whose deletion waits for an engine; to take it off, run: windvane release --instance %s -n %s",
				pass.FinalizerName(e.Instance, r.rule), e.Instance, e.Namespace))
		}
	})
}
