package engine

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/process/leader"
	"windvane.dev/windvane/engine/process/metrics"
	"windvane.dev/windvane/engine/process/wakeup"
	"windvane.dev/windvane/engine/runner/queue"
	"windvane.dev/windvane/engine/world/httpclient"
	"windvane.dev/windvane/engine/world/live"
)

const (
	// grace is how long the passes in flight may take once the engine is told to stop.
	grace = 20 * time.Second
	// retryTime is the pause before the engine's own requests are tried again.
	retryTime = time.Second
	// waryTime outlasts the silence after which a watch is replaced.
	waryTime = time.Minute
)

type engine struct {
	Config
	// began is when the first watch could start.
	began    time.Time
	ledger   *ledger.Ledger
	clusters *live.Clusters
	queue    *queue.Queue
	// tenure is nil while the engine stands by.
	tenure atomic.Pointer[tenure]
	// elected tells that the ledger has been read anew, and may hold rules that the sources no longer do.
	elected wakeup.Signal
	// lift undoes the stop that the engine found as it started, once liftAt has come.
	lift   func(context.Context) error
	liftAt time.Time
	// running owns every goroutine.
	running sync.WaitGroup

	mu          sync.RWMutex
	supervisors map[string]*supervisor
	// loaded says that every source has been read once.
	loaded bool
	ready  sync.Once
}

// Run runs rules until the context ends, and returns once the writes in flight are done.
func Run(ctx context.Context, config Config) error {
	e := &engine{Config: config, queue: queue.New(config.Workers), supervisors: map[string]*supervisor{}, elected: wakeup.New()}
	if e.Send == nil {
		e.Send = httpclient.New().Send
	}
	if e.Now == nil {
		e.Now = time.Now
	}
	if e.Metrics == nil {
		e.Metrics = metrics.New()
	}
	if err := e.persist(ctx, e.openLedger); err != nil {
		return unlessStopped(ctx, err)
	}

	// Watches outlive ctx, as the passes in flight read from them.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	e.began, e.clusters = time.Now(), live.NewClusters(life, e.Config.Config)
	defer e.clusters.Close()
	defer e.running.Wait()
	defer end()
	e.Metrics.Observe(e.gauges)
	e.running.Go(func() { e.followSources(life) })
	e.running.Go(func() { e.followLedger(life) })
	e.running.Go(func() { e.followClock(life) })

	if !e.LeaderElect {
		return e.lead(ctx, life, false)
	}
	var failure error
	e.Log.Debug("asking for the lease", "lease", e.Namespace+"/"+leader.LeaseName(e.Instance))
	err := leader.Run(ctx, e.Client.Config(), e.Namespace, e.Instance, e.Log, func(stop, lost context.Context) { failure = e.lead(stop, lost, true) })
	return errors.Join(err, failure)
}

// lead runs the rules until stop ends.
func (e *engine) lead(stop, lost context.Context, elected bool) error {
	if elected {
		if err := e.persist(stop, e.ledger.Refresh); err != nil {
			return unlessStopped(stop, err)
		}
		e.Log.Info("leading")
		e.elected.Notify()
	}
	lost, abandon := context.WithCancel(lost)
	defer abandon()
	defer context.AfterFunc(stop, func() { time.AfterFunc(grace, abandon) })()

	identity, _ := e.ledger.Identity()
	t := &tenure{stop: stop, lost: lost, signer: marks.NewSigner(e.Instance, identity.ID, identity.Key)}
	if elected && time.Since(e.began) > retryTime {
		t.waryUntil = e.Now().Add(waryTime)
	}
	e.tenure.Store(t)
	e.Metrics.SetLeader(true)
	defer e.Metrics.SetLeader(false)
	e.nudgeAll()
	e.queue.Run(stop, e.turn)
	e.reportFinalizers()
	return nil
}

// persist repeats a call for as long as the server is unreachable or overloaded.
func (e *engine) persist(ctx context.Context, call func(context.Context) error) error {
	for warned := false; ; warned = true {
		err := call(ctx)
		_, unreachable := errors.AsType[*kube.UnreachableError](err)
		refusal, refused := errors.AsType[*apierrors.StatusError](err)
		if !unreachable && !apierrors.IsTooManyRequests(err) && (!refused || refusal.ErrStatus.Code < http.StatusInternalServerError) {
			return err
		}
		if !warned {
			e.Log.Warn("trying again", "error", err)
		}
		select {
		case <-time.After(retryTime):
		case <-ctx.Done():
			return err
		}
	}
}

func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (e *engine) supervisor(rule string) *supervisor {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.supervisors[rule]
}

func (e *engine) eachSupervisor(visit func(*supervisor)) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	for _, s := range e.supervisors {
		visit(s)
	}
}

func (e *engine) nudgeAll() { e.eachSupervisor((*supervisor).nudge) }

// checkReady calls Ready once every rule has come to rest.
func (e *engine) checkReady() {
	e.mu.RLock()
	ready := e.loaded
	for _, s := range e.supervisors {
		ready = ready && s.settled.Load()
	}
	e.mu.RUnlock()
	if ready && e.Ready != nil {
		e.ready.Do(e.Ready)
	}
}

// followClock gives every object a turn when the clock jumps, so that it sets its timer anew.
func (e *engine) followClock(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-e.Advanced:
		}
		e.eachSupervisor(func(s *supervisor) {
			if runner := s.runner(); runner != nil {
				for _, ref := range runner.Tracked() {
					s.due(ref, true)
				}
			}
		})
	}
}
