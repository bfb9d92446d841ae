package live

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/clusters"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
	"windvane.dev/windvane/engine/runner"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
)

// RuleCache is the watches of one revision of a rule. It is safe for concurrent use.
type RuleCache struct {
	clusters *Clusters
	rule     *rules.Rule
	// user is the rule's service account, or empty.
	user    string
	changed func()
	whole   bool

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	driver  atomic.Pointer[Driver]

	// namespaces is nil unless the rule has a namespaceSelector.
	namespaces *lookout
	parents    map[schema.GroupKind]*lookout
	// queries is what each parent lookout is asked to keep.
	queries []object.Query

	mu      sync.RWMutex
	places  map[ledger.ChildScope]*lookout
	holds   map[ledger.FinalizerScope]*lookout
	lookups map[lookupKey]*lookup
	// stalled holds the objects whose last turn met something that was not available.
	stalled map[object.Ref]bool
	denials map[denial]time.Time

	// reach serves childNamespaces.
	reachMu sync.Mutex
	reach   map[world.ChildScope][]string
}

// Driver is who a world tells what it sees.
type Driver struct {
	Runner *runner.Runner
	// Due asks for a turn. Start-up work is not fresh.
	Due func(ref object.Ref, fresh bool)
	Now func() time.Time
	// Record puts a place in the ledger.
	Record func(context.Context, ledger.ChildScope) error
}

// Open starts the watches that a rule needs, and those of what its entry records.
// changed, which must not block, is called whenever Health may have changed.
func NewRuleCache(clusters *Clusters, rule *rules.Rule, entry ledger.Entry, options Options) *RuleCache {
	changed, user := options.OnHealthChange, User(rule)
	if changed == nil {
		changed = func() {}
	}
	if options.AsCaller {
		user = ""
	}
	if options.Only != nil {
		rule, entry = narrow(rule, entry, *options.Only)
	}
	defer clusters.BatchWatches()()
	w := &RuleCache{
		clusters: clusters, rule: rule, user: user, whole: options.WholeObjects, changed: changed, queries: pass.SourceQueries(rule),
		parents: map[schema.GroupKind]*lookout{}, places: map[ledger.ChildScope]*lookout{}, holds: map[ledger.FinalizerScope]*lookout{},
		lookups: map[lookupKey]*lookup{}, stalled: map[object.Ref]bool{}, denials: map[denial]time.Time{}, reach: map[world.ChildScope][]string{},
	}
	w.ctx, w.cancel = context.WithCancel(clusters.Context())
	w.watchNamespaces()
	w.watchParents(len(entry.Finalizers) > 0)
	for _, l := range rule.Related {
		if l.Cluster == nil {
			w.lookup(l, "")
		}
	}
	w.watchStatedPlaces()
	w.Follow(entry)
	return w
}

// Close ends the world's watches. Its driver is told nothing after Close returns.
func (w *RuleCache) Close() {
	w.cancel()
	w.running.Wait()
}

// Follow watches what an entry records, as far as the world does not yet.
func (w *RuleCache) Follow(entry ledger.Entry) {
	for _, place := range entry.ChildScopes {
		w.place(place, false).recorded.Store(true)
	}
	current := w.FinalizerScopes()
	for _, hold := range entry.Finalizers {
		if !slices.Contains(current, hold) {
			w.watchHold(hold)
		}
	}
}

// Drive makes the world report to a driver, or to none. A new one first hears of all that is there.
func (w *RuleCache) Drive(driver *Driver) {
	w.driver.Store(driver)
	if driver == nil {
		return
	}
	for _, l := range w.lookouts() {
		if _, err := l.state(); err == nil {
			l.synced(false)
		}
	}
}

func (w *RuleCache) lookouts() []*lookout {
	w.mu.RLock()
	defer w.mu.RUnlock()
	all := slices.Collect(maps.Values(w.parents))
	if w.namespaces != nil {
		all = append(all, w.namespaces)
	}
	all = slices.AppendSeq(slices.AppendSeq(all, maps.Values(w.places)), maps.Values(w.holds))
	for _, l := range w.lookups {
		all = append(all, l.lookout)
	}
	return all
}

func (w *RuleCache) link(ctx context.Context, cluster string, as world.Identity) (*clusters.Connection, error) {
	if as == world.AsEngine {
		return w.clusters.Connect(ctx, cluster, "")
	}
	return w.clusters.Connect(ctx, cluster, w.user)
}

// touch asks for a pass of some objects.
func (w *RuleCache) touch(refs ...object.Ref) {
	if driver := w.driver.Load(); driver != nil {
		for _, ref := range refs {
			driver.Runner.RequestPass(ref)
			driver.Due(ref, len(refs) <= maxFresh)
		}
	}
}

// maxFresh is the most objects for which one event counts as a fresh change, and not as bulk work.
const maxFresh = 100

// recovered spares the objects that wait for the world the rest of their backoff.
func (w *RuleCache) recovered() {
	w.mu.Lock()
	stalled := slices.Collect(maps.Keys(w.stalled))
	clear(w.stalled)
	w.mu.Unlock()
	w.touch(stalled...)
}

// Health is how a world's watches and writes fare.
type Health struct {
	// Pending says that a watch in the engine's cluster has neither synced nor failed yet.
	Pending bool
	// Blocked is the failure of a watch that the rule cannot start without.
	Blocked error
	// Denied is a right that the rule has been refused.
	Denied error
	// Unwatched is the failure of a watch that only earlier revisions needed.
	Unwatched error
}

// Health reports the same error each time while it lasts.
func (w *RuleCache) Health() (health Health) {
	for _, l := range w.lookouts() {
		_, err := l.state()
		_, denied := errors.AsType[*kube.DeniedError](err)
		switch {
		case err == nil || l.cluster != "":
		case errors.Is(err, cache.ErrNotSynced):
			health.Pending = true
		case l.required:
			health.Blocked = first(health.Blocked, err)
		case denied && l.leftover:
			health.Unwatched = first(health.Unwatched, err)
		case denied && !l.speculative():
			health.Denied = first(health.Denied, err)
		}
	}
	w.mu.RLock()
	defer w.mu.RUnlock()
	for d, confirmed := range w.denials {
		if !confirmed.IsZero() {
			health.Denied = first(health.Denied, errors.New("cannot "+d.right.String()))
		}
	}
	return health
}

func first(a, b error) error {
	if a == nil || b.Error() < a.Error() {
		return b
	}
	return a
}

// Syncing reports whether a watch, in any cluster, has neither synced nor failed yet.
func (w *RuleCache) Syncing() bool {
	return slices.ContainsFunc(w.lookouts(), func(l *lookout) bool {
		select {
		case <-l.settled:
			return false
		default:
			return true
		}
	})
}

// Sync waits until every watch has synced or failed. It gives the failure of one that the rule cannot do without.
func (w *RuleCache) Sync(ctx context.Context) error {
	for _, l := range w.lookouts() {
		select {
		case <-l.settled:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return w.Health().Blocked
}

// Candidates lists the objects that a runner would make a pass for, and says of each whether the rule has left anything for it.
func (w *RuleCache) Candidates(runner *runner.Runner) map[object.Ref]bool {
	subjects := map[object.Ref]bool{}
	note := func(ref object.Ref, left bool) {
		if w.clusters.Visible(ref) {
			subjects[ref] = subjects[ref] || left
		}
	}
	w.mu.RLock()
	parents := slices.AppendSeq(slices.Collect(maps.Values(w.parents)), maps.Values(w.holds))
	places := slices.Collect(maps.Values(w.places))
	w.mu.RUnlock()
	for _, l := range parents {
		l.each(func(o *object.Object) {
			if runner.Concerns(o, w.namespaces.lastLabels) {
				note(runner.Key(o.Ref), runner.HasFinalizer(o))
			}
		})
	}
	for _, l := range places {
		l.each(func(o *object.Object) {
			for _, parent := range runner.Parents(o) {
				note(parent, true)
			}
		})
	}
	return subjects
}

func (l *lookout) each(visit func(*object.Object)) {
	if subscription, _ := l.state(); subscription != nil {
		subscription.Each(visit)
	}
}

// Options adapts a RuleCache to its user. The zero value suits the running engine.
type Options struct {
	// OnHealthChange, if set, is called whenever the result of Health may have changed. It must not block.
	OnHealthChange func()
	// AsCaller makes every request with the pool's own identity, even if the rule names a service account.
	AsCaller bool
	// Only, if set, is the one parent that the cache serves.
	Only *object.Ref
	// WholeObjects caches every field of looked-up objects and children, and not only those that the rule reads.
	WholeObjects bool
}

func (w *RuleCache) widen(projection object.Projection) object.Projection {
	if w.whole {
		projection.Fields = fields.All()
	}
	return projection
}

func narrow(rule *rules.Rule, entry ledger.Entry, ref object.Ref) (*rules.Rule, ledger.Entry) {
	narrow, source, home := *rule, &rules.Source{Kind: ref.Kind, Names: []string{ref.Name}}, ref.Namespace
	if ref.Namespace != "" {
		source.Namespaces = []string{ref.Namespace}
	} else if ref.Kind.GroupKind() == (schema.GroupKind{Kind: "Namespace"}) {
		home = ref.Name
	}
	narrow.Watch, narrow.Actions, narrow.Related, narrow.Finalizer, narrow.Hooks = []*rules.Source{source}, rule.AllActions(), nil, nil, nil

	places := slices.Clone(entry.ChildScopes)
	for i, place := range places {
		of := world.ChildScope{Kind: schema.FromAPIVersionAndKind(place.APIVersion, place.Kind)}
		yielding := slices.DeleteFunc(rule.AllActions(), func(action *rules.Action) bool { return !pass.MayWrite(action, of) })
		roams := len(yielding) == 0 || slices.ContainsFunc(yielding, func(action *rules.Action) bool { return action.Child.AnyNamespace })
		if !roams && !place.Patched && place.Cluster == "" && home != "" {
			places[i].Namespace = home
		}
	}
	return &narrow, ledger.Entry{ChildScopes: places}
}
