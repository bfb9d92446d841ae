package console

import (
	"context"
	"log/slog"

	"k8s.io/klog/v2"
)

// RouteKlog sends everything that client-go logs, errors included, to log at debug level. It sets klog's global
// logger, so it must be called before any client is used.
func RouteKlog(log *slog.Logger) {
	klog.SetSlogLogger(slog.New(debugHandler{next: log.Handler()}))
}

// debugHandler lowers records of level info and above to debug, and drops the more verbose ones.
type debugHandler struct{ next slog.Handler }

func (d debugHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo && d.next.Enabled(ctx, slog.LevelDebug)
}

func (d debugHandler) Handle(ctx context.Context, record slog.Record) error {
	// klog calls Handle for errors without calling Enabled first.
	if !d.Enabled(ctx, record.Level) {
		return nil
	}
	record.Level = slog.LevelDebug
	return d.next.Handle(ctx, record)
}

func (d debugHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return debugHandler{next: d.next.WithAttrs(attrs)}
}

func (d debugHandler) WithGroup(name string) slog.Handler {
	return debugHandler{next: d.next.WithGroup(name)}
}
