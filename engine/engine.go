package engine

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/process/leader"
	"windvane.dev/windvane/engine/process/wakeup"
	"windvane.dev/windvane/engine/replay"
	"windvane.dev/windvane/engine/ruleobject"
	"windvane.dev/windvane/engine/runner/queue"
	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/engine/supervisor"
	"windvane.dev/windvane/rules"
)

const (
	// shutdownGracePeriod is how long the work items in flight may still write once shutdown has begun.
	shutdownGracePeriod = 20 * time.Second
	// retryInterval is the delay before one of the engine's own requests is retried.
	retryInterval = time.Second
	// staleCachePeriod is how long a new leader assumes that its caches may be stale. It is longer than a broken watch
	// can stay silent before it is restarted.
	staleCachePeriod = time.Minute
)

// engine wires the parts of one Run together.
type engine struct {
	Config
	ledger      *ledger.Ledger
	pool        *clusters.Pool
	queue       *queue.Queue
	supervisors *supervisor.Set
	checkpoints *replay.Checkpoints
	publisher   *statusPublisher
	objects     ruleobject.Sources
	// startedAt is the earliest time at which a watch can have started.
	startedAt time.Time
	// term holds nil while this replica is on standby.
	term atomic.Pointer[supervisor.LeaderTerm]
	// elected is notified when a new leader has reread the ledger, which may list rules that the sources no longer have.
	elected wakeup.Signal
	// goroutines tracks the goroutines for which Run waits before it returns.
	goroutines sync.WaitGroup
}

// Run runs rules until ctx is done, and returns once the writes in flight have finished.
func Run(ctx context.Context, config Config) error {
	config.setDefaults()
	e := &engine{Config: config, queue: queue.New(config.Workers), elected: wakeup.New()}
	e.queue.SetExtraWorkers(config.extraWorkers)
	ledgerSync := &ledgerSync{config: &e.Config, term: e.term.Load}
	if err := e.retryTransient(ctx, ledgerSync.open); err != nil {
		return ignoreIfDone(ctx, err)
	}
	e.ledger = ledgerSync.ledger

	// Watches outlive ctx, because the work items in flight at shutdown still read from the caches.
	background, cancel := context.WithCancel(context.WithoutCancel(ctx))
	e.startedAt = e.Clock.Now()
	e.pool = clusters.NewPool(background, e.Config.Config)
	defer e.pool.Close()
	defer e.goroutines.Wait()
	defer cancel()

	e.checkpoints = e.newCheckpoints()
	e.objects = newObjectSources(&e.Config, e.pool)
	e.supervisors = supervisor.NewSet(supervisor.Environment{
		Options: &e.Options, Ledger: e.ledger, Pool: e.pool, Queue: e.queue, Checkpoints: e.checkpoints,
		Objects: e.objects, Term: e.term.Load,
		Go: func(run func(context.Context)) { e.goroutines.Go(func() { run(background) }) },
	})
	e.publisher = &statusPublisher{engine: e, views: supervisor.NewViews(e.supervisors, len(e.Paths) > 0)}
	ruleSync := &ruleSync{
		supervisors: e.supervisors, ledger: e.ledger, objects: e.objects, log: e.Log,
		loader: e.newLoader(), onSynced: e.publisher.noteSources,
	}
	e.Metrics.Observe(e.supervisors.Gauges)
	e.goroutines.Go(func() { ruleSync.run(background, e.sources(), e.elected) })
	e.goroutines.Go(func() { ledgerSync.run(background, e.pool.Cache(), e.supervisors.RequeueAll) })
	e.goroutines.Go(func() { e.resyncOnClockJumps(background) })

	if !e.LeaderElect {
		return e.leadUnelected(ctx, background)
	}
	var leadErr error
	e.Log.Debug("asking for the lease", "lease", e.Namespace+"/"+leader.LeaseName(e.Instance))
	lead := func(workCtx, writeCtx context.Context) { leadErr = e.lead(workCtx, writeCtx) }
	notes := leader.Notes{Checkpoint: e.checkpoints, Resuming: e.publisher.isResuming}
	err := leader.Run(ctx, e.Client.Config(), e.Namespace, e.Instance, e.Log, notes, lead)
	return errors.Join(err, leadErr)
}

func (e *engine) newCheckpoints() *replay.Checkpoints {
	exists := func(rule string) bool {
		_, stored := e.ledger.Entry(rule)
		// Until the term has begun, this replica's copy of the ledger may lack the newest rules.
		return stored || e.term.Load() == nil
	}
	return replay.NewCheckpoints(replay.Environment{
		Pool: e.pool, Log: e.Log, Clock: e.Clock, Now: e.Now, Exists: exists, Go: e.goroutines.Go,
	})
}

// leadUnelected is lead for an engine without leader election, which must store its checkpoints itself.
func (e *engine) leadUnelected(workCtx, writeCtx context.Context) error {
	store := e.checkpoints.StoreUnelected(
		leader.Unelected{Client: e.Client, Namespace: e.Namespace, Instance: e.Instance}, e.retryTransient)
	stop := make(chan struct{})
	var storing sync.WaitGroup
	storing.Go(func() { store(writeCtx, stop) })
	defer storing.Wait()
	defer close(stop)
	return e.lead(workCtx, writeCtx)
}

func (e *engine) newLoader() rules.InstanceLoader {
	// A rule test runs the engine in a namespace of its own, which no rule can name.
	if e.Source != nil {
		return rules.InstanceLoader{}
	}
	return rules.InstanceLoader{Namespace: e.Namespace}
}

func (e *engine) sources() (sources []source.Source) {
	// Objects come first, so that a rule which is also in another source shows that error in its object's status.
	for _, objects := range e.objects {
		sources = append(sources, objects)
	}
	for _, path := range e.Paths {
		sources = append(sources, source.Path(path))
	}
	if e.ConfigMaps {
		sources = append(sources, source.LabeledConfigMaps{
			Cache:     e.pool.Cache(),
			Namespace: e.Namespace,
			Instance:  e.Instance,
		})
	}
	if e.Source != nil {
		sources = append(sources, e.Source)
	}
	return sources
}

// lead starts a leader term, and processes work items until workCtx is done.
func (e *engine) lead(workCtx, writeCtx context.Context) error {
	if e.LeaderElect {
		if err := e.retryTransient(workCtx, e.ledger.Refresh); err != nil {
			return ignoreIfDone(workCtx, err)
		}
		e.Log.Info("leading")
		e.elected.Notify()
	}
	writeCtx, cancelWrites := context.WithCancel(writeCtx)
	defer cancelWrites()
	defer context.AfterFunc(workCtx, func() { e.Clock.AfterFunc(shutdownGracePeriod, cancelWrites) })()

	term := &supervisor.LeaderTerm{WorkCtx: workCtx, WriteCtx: writeCtx, Signer: e.ledger.Signer()}
	// A replica that wins the Lease as it starts has not filled its caches under another leader.
	if e.LeaderElect && e.Clock.Since(e.startedAt) > retryInterval {
		term.CacheMayBeStaleUntil = e.Now().Add(staleCachePeriod)
	}
	e.term.Store(term)
	e.Metrics.SetLeader(true)
	defer e.Metrics.SetLeader(false)
	e.supervisors.RequeueAll()
	var publishing sync.WaitGroup
	defer publishing.Wait()
	publishing.Go(func() { e.publisher.run(term) })
	for _, objects := range e.objects {
		publishing.Go(func() { objects.Statuses.Run(workCtx) })
	}
	e.queue.Run(workCtx, func(key queue.Key) { e.supervisors.Process(term, key) })
	e.supervisors.LogRemainingFinalizers()
	return nil
}

// retryTransient repeats a call until it succeeds, it fails with an error that is not transient, or ctx is done.
func (e *engine) retryTransient(ctx context.Context, call func(context.Context) error) error {
	for warned := false; ; warned = true {
		err := call(ctx)
		if !isTransient(err) {
			return err
		}
		if !warned {
			e.Log.Warn("trying again", "error", err)
		}
		select {
		case <-e.Clock.After(retryInterval):
		case <-ctx.Done():
			return err
		}
	}
}

// isTransient reports whether an error means that the API server is unreachable, overloaded or failing.
func isTransient(err error) bool {
	_, unreachable := errors.AsType[*kube.UnreachableError](err)
	status, answered := errors.AsType[*apierrors.StatusError](err)
	serverError := answered && status.ErrStatus.Code >= http.StatusInternalServerError
	return unreachable || serverError || apierrors.IsTooManyRequests(err)
}

// ignoreIfDone drops an error if ctx is done, because being shut down is not a failure.
func ignoreIfDone(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func newObjectSources(config *Config, pool *clusters.Pool) (sources ruleobject.Sources) {
	if config.RuleObjects {
		sources = append(sources, ruleobject.NewSource(pool, nil))
	}
	if config.Tenants != nil {
		sources = append(sources, ruleobject.NewSource(pool, config.Tenants))
	}
	return sources
}
