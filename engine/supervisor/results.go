package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/process/metrics"
)

// resultLogger turns the results of one rule's passes into log lines and metrics.
type resultLogger struct {
	rule    string
	log     *slog.Logger
	metrics *metrics.Metrics
}

// report logs a line for each change that a pass or a hook made to an object, and one for its result.
func (l resultLogger) report(ref object.Ref, result pass.Result, took time.Duration) {
	if result.Hook == "" {
		l.metrics.Pass(l.rule, string(result.Reason), took)
	}
	for i := range result.Changes {
		l.reportChange(ref, &result, &result.Changes[i])
	}
	// A result that is the same as last time is logged only at debug level.
	level, text := slog.LevelDebug, string(result.Reason)
	switch {
	case result.Abandoned:
		level, text = slog.LevelError, "gave up"
	case result.Changed && (result.Reason.IsFailure() || result.Reason == pass.Stalled):
		level = slog.LevelWarn
	case result.Changed:
		level = slog.LevelInfo
	}
	if !l.log.Enabled(context.Background(), level) {
		return
	}
	if result.Hook != "" {
		text = fmt.Sprintf("hook %s: %s", result.Hook, text)
	}
	if result.Message != "" {
		text += ": " + result.Message
	}
	l.log.LogAttrs(context.Background(), level, text, slog.String("object", ref.String()))
}

func (l resultLogger) reportChange(parent object.Ref, result *pass.Result, change *pass.Change) {
	level, text := describeChange(change)
	isWrite := change.Effect != pass.Logged && change.Effect != pass.Warned
	if isWrite {
		l.metrics.Write(l.rule, string(change.Effect))
	}
	attrs := make([]slog.Attr, 0, 4)
	add := func(key, value string) {
		if value != "" {
			attrs = append(attrs, slog.String(key, value))
		}
	}
	// The parent is left out if the text already names it, or if there is none, as in a hook for a watch error.
	if (!isWrite || change.Ref != parent) && parent.Name != "" {
		add("object", parent.String())
	}
	// A status follows from the rest of its pass, and is the most frequent write.
	if isWrite && change.Effect != pass.StatusWritten {
		add("changed", change.Paths)
		add("cause", cmp.Or(change.Cause, result.Cause))
		add("revision", result.Revision)
	}
	l.log.LogAttrs(context.Background(), level, text, attrs...)
}

func describeChange(change *pass.Change) (slog.Level, string) {
	name := cmp.Or(change.RedactedRef, change.Ref.String())
	switch change.Effect {
	case pass.Logged:
		return slog.LevelInfo, change.Detail
	case pass.Warned:
		return slog.LevelWarn, change.Detail
	case pass.Recorded:
		return slog.LevelDebug, "recorded " + change.Detail + " on " + name
	case pass.StatusWritten:
		return slog.LevelInfo, "wrote the status of " + change.Ref.String()
	case pass.Sent:
		return slog.LevelInfo, "sent " + change.Detail + " for " + change.Ref.String()
	case pass.Emitted:
		return slog.LevelInfo, "recorded an Event on " + change.Ref.String() + ": " + change.Detail
	default:
		return slog.LevelInfo, string(change.Effect) + " " + name
	}
}

// droppedHookReporter returns a function to call when hooks will never run. It counts every call. Of those about single
// objects, which may be many, it logs at most one in ten seconds.
func (l resultLogger) droppedHookReporter() func(object.Ref, string) {
	sometimes := &rate.Sometimes{Interval: 10 * time.Second}
	return func(ref object.Ref, message string) {
		l.metrics.HookDropped(l.rule)
		if ref.Name == "" {
			l.log.Error(message)
		} else {
			sometimes.Do(func() { l.log.Error(message, "object", ref.String()) })
		}
	}
}
