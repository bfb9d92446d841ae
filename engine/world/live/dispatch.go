package live

import (
	"cmp"
	"sync"
	"time"

	"windvane.dev/windvane/engine/cache"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules"
)

const (
	// slowEvent is how long the routing of one event may take on the goroutine of a shared watch.
	slowEvent = 20 * time.Millisecond
	// maxBacklogBytes is the size from which a rule's waiting events are merged, to one for each object.
	maxBacklogBytes = 32 << 20
	// maxTenantBacklogBytes is the same for a tenant rule.
	maxTenantBacklogBytes = 1 << 20
	// eventOverhead approximates the size of an event without the Bodies of its objects.
	eventOverhead = 1 << 10
)

// dispatcher routes the events of one rule, in the order of their arrival.
//
// Rules share their watches, so one that is slow to route an event would hold up all the others. The events of a rule
// that may be slow therefore wait in a backlog for a goroutine of its own. Those of other rules are routed at once,
// because that saves a context switch for each.
type dispatcher struct {
	group *watchGroup
	rule  string

	mu sync.Mutex
	// detached is true if events go through the backlog. It never becomes false again.
	detached bool
	backlog  []*routing
	bytes    int
	// draining is true while a goroutine works on the backlog.
	draining bool
	// current is the event that this goroutine is routing, or nil.
	current *routing
	// merged holds, for each watch and namespace, the resourceVersion of the last event that was merged into another.
	merged map[streamKey]string
	// mergeable holds the events that joined a full backlog and are still waiting. It is nil until the backlog is full.
	mergeable map[routingKey]*routing
}

// routing is an event on its way to the driver that was active when it arrived.
type routing struct {
	routingKey
	event cache.Event
}

type routingKey struct {
	watch  *managedWatch
	driver *activeDriver
	ref    object.Ref
}

// streamKey identifies the events that one informer delivers to one watch.
type streamKey struct {
	watch     *managedWatch
	namespace string
}

func (r *routing) stream() streamKey {
	return streamKey{watch: r.watch, namespace: r.event.Position.Namespace}
}

func (r *routing) route() { r.watch.onEvent(&r.driver.Router, r.event) }

func (r *routing) size() int {
	size := eventOverhead
	for _, o := range [...]*object.Object{r.event.Old, r.event.New} {
		if o != nil {
			size += len(o.Body)
		}
	}
	return size
}

// dispatch routes an event of a watch now, or adds it to the backlog. Without a driver it drops the event.
func (d *dispatcher) dispatch(watch *managedWatch, event cache.Event) {
	driver := d.group.driver.Load()
	if driver == nil {
		return
	}
	d.mu.Lock()
	if d.detached {
		defer d.mu.Unlock()
		key := routingKey{watch: watch, driver: driver, ref: cmp.Or(event.New, event.Old).Ref}
		d.addLocked(&routing{routingKey: key, event: event})
		return
	}
	d.mu.Unlock()
	began := time.Now()
	watch.onEvent(&driver.Router, event)
	if time.Since(began) > slowEvent {
		d.mu.Lock()
		d.detached = true
		d.mu.Unlock()
	}
}

func (d *dispatcher) addLocked(r *routing) {
	if earlier := d.mergeable[r.routingKey]; earlier != nil {
		d.bytes -= earlier.size()
		earlier.event = mergeEvents(earlier.event, r.event)
		d.bytes += earlier.size()
		lazymap.Put(&d.merged, r.stream(), r.event.Position.Version)
		return
	}
	if d.bytes > maxBacklogBytes || d.bytes > maxTenantBacklogBytes && (rules.ID{Name: d.rule}).Tenant() != "" {
		if d.mergeable == nil {
			d.mergeable = map[routingKey]*routing{}
			d.group.pool.Log.Warn("the rule's triggers cannot keep up, so it sees several changes of an object as one",
				"rule", d.rule)
		}
		d.mergeable[r.routingKey] = r
	}
	d.backlog = append(d.backlog, r)
	d.bytes += r.size()
	if !d.draining {
		d.draining = true
		d.group.running.Go(d.drain)
	}
}

// mergeEvents returns one event that stands for two consecutive events of an object. An object that came and went still
// gets its deletion, because a pass may have read it from the cache in between.
func mergeEvents(first, second cache.Event) cache.Event {
	if first.Old != nil || second.New != nil {
		second.Old = first.Old
	}
	second.Position.After = first.Position.After
	return second
}

// drain routes events until the backlog is empty. It outlasts the revision, whose successor has not received them.
func (d *dispatcher) drain() {
	for r := d.next(); r != nil; r = d.next() {
		if d.group.pool.Context().Err() == nil {
			r.route()
		}
	}
}

// next takes the oldest event from the backlog. It returns nil if there is none, and the caller must then stop.
func (d *dispatcher) next() *routing {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.backlog) == 0 {
		d.backlog, d.mergeable, d.current = nil, nil, nil
		d.draining = false
		return nil
	}
	r := d.backlog[0]
	d.backlog[0], d.current = nil, r
	d.backlog = d.backlog[1:]
	d.bytes -= r.size()
	if d.mergeable[r.routingKey] == r {
		delete(d.mergeable, r.routingKey)
	}
	return r
}

// holdBack corrects the progress that a watch's informers have just reported. An event counts as delivered only once it
// has been routed, and merging events hides changes as a list does.
func (d *dispatcher) holdBack(watch *managedWatch, all []object.Progress) []object.Progress {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i := range all {
		progress := &all[i]
		stream := streamKey{watch: watch, namespace: progress.Namespace}
		if r := d.oldestLocked(stream); r != nil && object.IsNewer(progress.Delivered, r.event.Position.After) {
			progress.Delivered = r.event.Position.After
		}
		if merged := d.merged[stream]; progress.Relisted == "" || object.IsNewer(merged, progress.Relisted) {
			progress.Relisted = merged
		}
	}
	return all
}

// oldestLocked returns the first event of a stream that has not been routed to its end, or nil.
func (d *dispatcher) oldestLocked(stream streamKey) *routing {
	if d.current != nil && d.current.stream() == stream {
		return d.current
	}
	for _, r := range d.backlog {
		if r.stream() == stream {
			return r
		}
	}
	return nil
}
