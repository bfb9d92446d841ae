// Package ui serves the read-only pages of `windvane ui`.
//
// The pages are rendered on the server from the models that the commands print: those of the packages status, tree and
// plan. They are html/template files, so text from a cluster stays text.
//
// An open page asks for itself twice a second (static/live.js). That costs the API server nothing: lists are answered
// by informers (watches.go), and what is computed from them is kept until one of them reports a change (results.go).
package ui

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/engine/status"
	"windvane.dev/windvane/engine/tree"
	"windvane.dev/windvane/rules"
)

// pageTimeout is how long a page waits for the cluster. After that it is sent with the parts that are still
// loading marked as such.
const pageTimeout = 700 * time.Millisecond

//go:embed static templates
var files embed.FS

// Config says what the pages show.
type Config struct {
	// Client has the user's permissions. All reads use it.
	Client   *kube.Client
	Instance types.NamespacedName
	// Cluster is the name by which the user knows the cluster.
	Cluster string
	// Rules holds local copies of rules, for a user who may not read their text in the cluster.
	Rules []*rules.Rule
}

// server holds what the pages share.
type server struct {
	Config
	templates templates
	watches   *watches

	snapshots    *results[*status.Instance]
	vacancies    *results[time.Time]
	running      *results[*running]
	selected     *results[*selected]
	trees        *results[*tree.Tree]
	explanations *results[*plan.Explanation]
	plans        *results[*plan.RulePlan]
}

// Serve serves the pages on a port of 127.0.0.1 until ctx ends. Port 0 picks a free one. Once it listens, it calls
// announce with the address to open, which holds the token of this run.
func Serve(ctx context.Context, config Config, port uint16, announce func(address string)) error {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return err
	}
	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := newServer(ctx, config, &tasks)
	defer s.watches.cache.Close()
	tasks.Go(func() { wait.UntilWithContext(ctx, s.watches.closeIdle, idleLimit/4) })

	// Browsers do not keep the cookies of different ports apart, so the name does.
	_, portText, _ := net.SplitHostPort(listener.Addr().String())
	handler := guard{token: rand.Text(), cookie: "windvane-" + portText, next: s.routes()}
	web := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	tasks.Go(func() { failed <- web.Serve(listener) })
	announce(fmt.Sprintf("http://%s/?%s=%s", listener.Addr(), tokenParameter, handler.token))
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	grace, stop := context.WithTimeout(context.WithoutCancel(ctx), 2*pageTimeout)
	defer stop()
	// A browser keeps spare connections open, which Shutdown would wait for.
	_ = web.Shutdown(grace)
	return errors.Join(err, web.Close())
}

func newServer(ctx context.Context, config Config, tasks *sync.WaitGroup) *server {
	// A result that comes from watches is loaded again now and then only to keep those from being closed as idle.
	const watched = idleLimit / 4
	return &server{
		Config: config, templates: parseTemplates(), watches: newWatches(ctx, config.Client),

		snapshots:    newResults[*status.Instance](ctx, tasks, idleLimit),
		vacancies:    newResults[time.Time](ctx, tasks, 5*time.Second),
		running:      newResults[*running](ctx, tasks, idleLimit),
		selected:     newResults[*selected](ctx, tasks, watched),
		trees:        newResults[*tree.Tree](ctx, tasks, watched),
		explanations: newResults[*plan.Explanation](ctx, tasks, 30*time.Second),
		plans:        newResults[*plan.RulePlan](ctx, tasks, idleLimit),
	}
}

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/static/{file}", http.FileServerFS(files))
	mux.Handle("/{$}", handle(s, "overview", s.overview))
	mux.Handle("/rules/{rule}", handle(s, "rule", s.rule))
	mux.Handle("/rules/{rule}/held", handle(s, "held", s.held))
	mux.Handle("/objects", handle(s, "objects", s.unreconciled))
	mux.Handle("/objects/{group}/{version}/{kind}/{name}", handle(s, "object", s.object))
	mux.Handle("/objects/{group}/{version}/{kind}/{namespace}/{name}", handle(s, "object", s.object))
	mux.Handle("/", handle(s, "overview", func(*request) (*overview, error) {
		return nil, notFoundError("There is no such page.")
	}))
	return mux
}
