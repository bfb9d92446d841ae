package metrics

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	profiles "net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Serve answers /metrics, /healthz, /readyz and, if pprof is set, /debug/pprof/.
// When ctx is done it closes the listener and returns nil.
func (m *Metrics) Serve(ctx context.Context, listener net.Listener, ready func() bool, pprof bool) error {
	mux := http.NewServeMux()
	options := promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, options))
	mux.Handle("GET /healthz", probe(func() bool { return true }))
	mux.Handle("GET /readyz", probe(ready))
	if pprof {
		mux.HandleFunc("/debug/pprof/", profiles.Index)
		mux.HandleFunc("/debug/pprof/profile", profiles.Profile)
		mux.HandleFunc("/debug/pprof/symbol", profiles.Symbol)
		mux.HandleFunc("/debug/pprof/trace", profiles.Trace)
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func probe(healthy func() bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if healthy() {
			_, _ = io.WriteString(w, "ok\n")
		} else {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
		}
	}
}
