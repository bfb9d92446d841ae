package queue

import (
	"time"
	"unique"

	"windvane.dev/windvane/engine/object"
)

// freshRun is how many Fresh keys of a rule start before a Bulk one that waits.
const freshRun = 7

// identity is an object.Ref in less than half the space.
type identity struct {
	// kind holds the cluster and the kind.
	kind            unique.Handle[object.Ref]
	namespace, name string
}

func identify(ref object.Ref) identity {
	return identity{unique.Make(object.Ref{Cluster: ref.Cluster, Kind: ref.Kind}), ref.Namespace, ref.Name}
}

func (id identity) ref() object.Ref {
	ref := id.kind.Value()
	ref.Namespace, ref.Name = id.namespace, id.name
	return ref
}

// item is a key that is wanted, runs or has a timer. It is in a line while it is wanted and does not run.
type item struct {
	identity
	rule           *rule
	previous, next *item
	due            time.Time
	timerAt        int32
	priority       Priority
	wanted         bool
	running        bool
	// beyond says that it runs beyond the limit of workers.
	beyond bool
}

// line is a first-in, first-out list, linked through its items.
type line struct{ head, tail *item }

func (l *line) push(it *item) {
	if it.previous = l.tail; l.tail != nil {
		l.tail.next = it
	} else {
		l.head = it
	}
	l.tail = it
}

func (l *line) remove(it *item) {
	if it.previous != nil {
		it.previous.next = it.next
	} else {
		l.head = it.next
	}
	if it.next != nil {
		it.next.previous = it.previous
	} else {
		l.tail = it.previous
	}
	it.previous, it.next = nil, nil
}

// lane is one namespace of a rule. Its arrays go by Priority.
type lane struct {
	namespace string
	lines     [2]line
	waitingAt [2]int32
	inFlight  int
	turn      uint64
}

func (l *lane) before(other *lane) bool {
	if l.inFlight != other.inFlight {
		return l.inFlight < other.inFlight
	}
	return l.turn < other.turn
}

func (l *lane) idle() bool { return l != nil && l.inFlight == 0 }

// rule is the keys of one rule.
type rule struct {
	name string
	// shares is zero once the rule is removed.
	shares int
	paused bool

	items map[identity]*item
	lanes map[string]*lane
	// waiting holds the lanes that have a key in line, by Priority.
	waiting   [2]ranking[*lane]
	laneTurns uint64
	// freshTaken counts the Fresh keys that have passed a Bulk one.
	freshTaken int

	depth, inFlight, beyond int

	turn                float64
	readyAt, entitledAt int32
}

func newRule(name string) *rule {
	r := &rule{name: name}
	for priority := range r.waiting {
		r.waiting[priority] = ranking[*lane]{before: (*lane).before, place: func(l *lane) *int32 { return &l.waitingAt[priority] }}
	}
	return r
}

func (r *rule) before(other *rule) bool {
	if mine, theirs := r.inFlight*other.shares, other.inFlight*r.shares; mine != theirs {
		return mine < theirs
	}
	return r.turn < other.turn
}

func (r *rule) hasWork() bool { return r.waiting[Fresh].Len()+r.waiting[Bulk].Len() > 0 }

func (r *rule) hasIdleLane() bool {
	return r.waiting[Fresh].first().idle() || r.waiting[Bulk].first().idle()
}

// item finds or makes an item. The caller gives it a purpose or releases it.
func (r *rule) item(id identity) *item {
	it := r.items[id]
	if it == nil {
		if r.items == nil {
			r.items, r.lanes = map[identity]*item{}, map[string]*lane{}
		}
		it = &item{identity: id, rule: r}
		r.items[id] = it
	}
	return it
}

// release forgets an item that has no purpose left.
func (r *rule) release(it *item) {
	if it.wanted || it.running || it.timerAt != 0 {
		return
	}
	delete(r.items, it.identity)
	if len(r.items) == 0 {
		// A map never shrinks, and start-up makes these large.
		r.items, r.lanes = nil, nil
	}
}

func (r *rule) want(it *item, priority Priority) {
	if it.wanted && it.priority <= priority {
		return
	}
	r.withdraw(it)
	it.wanted, it.priority = true, priority
	r.depth++
	if !it.running {
		r.enqueue(it)
	}
}

func (r *rule) withdraw(it *item) {
	if !it.wanted {
		return
	}
	it.wanted = false
	r.depth--
	if !it.running {
		l := r.lanes[it.namespace]
		l.lines[it.priority].remove(it)
		r.rank(l)
	}
}

func (r *rule) enqueue(it *item) {
	l := r.lanes[it.namespace]
	if l == nil {
		r.laneTurns++
		l = &lane{namespace: it.namespace, turn: r.laneTurns}
		r.lanes[l.namespace] = l
	}
	l.lines[it.priority].push(it)
	r.rank(l)
}

// rank files a lane after any change to it.
func (r *rule) rank(l *lane) {
	for priority := range r.waiting {
		r.waiting[priority].set(l, l.lines[priority].head != nil)
	}
	if l.inFlight == 0 && l.lines == [2]line{} {
		delete(r.lanes, l.namespace)
	}
}

// take starts the next key; if idleOnly, of a lane that has nothing in flight. There must be one.
func (r *rule) take(idleOnly bool) *item {
	fresh, bulk := r.waiting[Fresh].first(), r.waiting[Bulk].first()
	hasFresh := fresh.idle() || fresh != nil && !idleOnly
	hasBulk := bulk.idle() || bulk != nil && !idleOnly
	l, priority := fresh, Fresh
	switch {
	case hasBulk && (!hasFresh || r.freshTaken >= freshRun):
		l, priority, r.freshTaken = bulk, Bulk, 0
	case hasBulk:
		r.freshTaken++
	}
	it := l.lines[priority].head
	r.laneTurns++
	l.turn = r.laneTurns
	l.inFlight++
	r.inFlight++
	r.withdraw(it)
	it.running = true
	return it
}

func (r *rule) finish(it *item) {
	l := r.lanes[it.namespace]
	it.running = false
	l.inFlight--
	r.inFlight--
	if it.wanted {
		r.enqueue(it)
	} else {
		r.rank(l)
		r.release(it)
	}
}
