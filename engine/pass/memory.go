package pass

import (
	"hash/maphash"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/marks"
)

// maxCauses bounds the events kept for one object that waits for its turn.
const maxCauses = 1 << 16

// book is what a rule remembers of its objects, across revisions. Losing it
// loses hooks that wait, and costs some reads: what must last is stored in the cluster.
type book struct {
	mu       sync.Mutex
	memories map[object.Ref]*memory
	// hooked holds the latest events and those before them. Two revisions may both be told of one, even after its hook has run.
	hooked [2]map[hooked]bool
	// objects, children and backlog are sums over the memories.
	objects, children, backlog int
	// failing says why, for each object whose last pass failed.
	failing map[object.Ref]string
	rate    rateWindow
	seed    maphash.Seed
}

func newBook() *book { return &book{memories: map[object.Ref]*memory{}, seed: maphash.MakeSeed()} }

// memory is what is remembered of one object.
type memory struct {
	// inbox, backlog, matched and children are guarded by book.mu. The rest belongs to the object's turn.
	inbox    inbox
	backlog  int
	matched  bool
	children int

	// uid is that of the object that was last seen, and held that of the last that was seen to match.
	uid, held types.UID
	revision  string
	// lookedUp says that the last pass made look-ups, and finalizing that it left its finalizer at work.
	lookedUp, finalizing bool
	// said is a hash of the message of the last pass that did not fail.
	said uint64
	// wakeAt is the next pass for a timer or a retry, and tickAt the next generic event.
	wakeAt, tickAt time.Time
	// history is nil until a pass has something to put there.
	history *history
}

// inbox is what has happened to an object since its last turn began.
type inbox struct {
	// due asks for a pass. check asks only whether the object still matches.
	due, check, generic bool
	// causes holds events that ask for a pass unless they echo its own writes.
	causes []cause
	*post
}

// post is the rarer part of an inbox.
type post struct {
	hooks []*hook
	// unmarked holds children that have left the watches, and orphaning a parent that was deleted with --cascade=orphan.
	unmarked  map[object.Ref]types.UID
	orphaning types.UID
}

func (in *inbox) rare() *post {
	if in.post == nil {
		in.post = &post{}
	}
	return in.post
}

func (in *inbox) add(c cause) {
	if in.due = in.due || len(in.causes) == maxCauses; in.due {
		in.causes = nil
		return
	}
	in.causes = append(in.causes, c)
}

// version is one state of an object. An empty resourceVersion is its end.
type version struct {
	uid             types.UID
	resourceVersion string
}

func versionOf(old, current *object.Object) version {
	if current == nil {
		return version{uid: old.UID}
	}
	return version{current.UID, current.ResourceVersion}
}

// cause is an event. One that a look-up saw needs a pass even if it is an echo.
type cause struct {
	version
	lookedUp bool
}

// history is what earlier passes leave to later ones.
type history struct {
	// echoes holds the states that the last passes wrote, and whether they took each into account.
	echoes map[version]bool
	// failures counts the failed passes in a row, and selfFed those that wrote only because the one before did.
	failures, selfFed int
	// repairs and futile go by a hash of what was written to.
	repairs map[uint64]repair
	futile  map[uint64]uint64
	*recollection
}

// recollection is the rarer part of a history.
type recollection struct {
	events, alarms hookQueue
	// reported holds the errors that are no longer news.
	reported  map[string]bool
	sustained map[string]time.Time
	// said holds, by action, the texts of the last events and log lines.
	said map[string]map[string]bool
	// fetched holds the answers to GETs, and notBefore what Retry-After asked for, by action.
	fetched   map[string][]marks.Receipt
	notBefore map[string]time.Time
	// doubts goes by idempotency key. It holds nil for a request that is known to have made nothing.
	doubts map[string]*doubt
	// fights holds the warning for each place where one goes on.
	fights map[uint64]string
	// taken holds names that were found in use, and unmarked children that went or lost their marks.
	taken     map[object.Ref]bool
	unmarked  map[object.Ref]types.UID
	orphaning types.UID
	// rateAt is the object's place in the line for flow.rate, and calmAt the end of a pause for feeding itself.
	rateAt, calmAt time.Time
}

func (m *memory) past() *history {
	if m.history == nil {
		m.history = &history{}
	}
	return m.history
}

func (m *memory) rare() *recollection {
	h := m.past()
	if h.recollection == nil {
		h.recollection = &recollection{}
	}
	return h.recollection
}

// recall reads the recollection without making one.
func (m *memory) recall() recollection {
	if m.history == nil || m.history.recollection == nil {
		return recollection{}
	}
	return *m.history.recollection
}

// meet forgets what was about an earlier object of the same name.
func (m *memory) meet(uid types.UID) {
	if m.uid != "" && m.uid != uid {
		before := m.recall()
		m.history, m.tickAt = nil, time.Time{}
		rare := m.rare()
		rare.events, rare.alarms, rare.orphaning = before.events, before.alarms, before.orphaning
	}
	m.uid = uid
}

// revise forgets the timers and backoffs of an earlier revision, and its requests, which the next may not allow.
func (m *memory) revise(revision string) {
	m.revision, m.tickAt = revision, time.Time{}
	if h := m.history; h != nil {
		h.failures, h.selfFed, h.repairs = 0, 0, nil
		if h.recollection != nil {
			h.events.retryAt, h.alarms.retryAt, h.calmAt, h.rateAt = time.Time{}, time.Time{}, time.Time{}, time.Time{}
			maps.DeleteFunc(h.doubts, func(_ string, d *doubt) bool { return d != nil })
		}
	}
}

// refetch makes every GET count as not sent.
func (m *memory) refetch() {
	for _, receipts := range m.recall().fetched {
		for i := range receipts {
			receipts[i].Digest = ""
		}
	}
}

// put sets a key of a map that may be nil.
func put[K comparable, V any](entries *map[K]V, key K, value V) {
	if *entries == nil {
		*entries = map[K]V{}
	}
	(*entries)[key] = value
}

// tell changes an object's memory under the lock.
func (b *book) tell(ref object.Ref, change func(*memory)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	m := b.memories[ref]
	if m == nil {
		m = &memory{}
		b.memories[ref] = m
	}
	change(m)
}

// open begins a turn: it gives the memory, and empties its inbox.
func (b *book) open(ref object.Ref) (m *memory, in inbox) {
	b.tell(ref, func(found *memory) { m, in, found.inbox = found, found.inbox, inbox{} })
	return m, in
}

// close ends a turn, and forgets an object of which nothing is expected.
func (b *book) close(t *workItem, idle bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	m := t.memory
	if m.matched {
		b.objects--
	}
	if t.matched {
		b.objects++
	}
	b.children += t.children - m.children
	b.backlog -= t.hooksDone
	m.matched, m.children, m.backlog = t.matched, t.children, m.backlog-t.hooksDone
	if in := m.inbox; idle && !m.matched && !m.finalizing && !in.due && !in.check && !in.generic && in.causes == nil && in.post == nil {
		b.children -= m.children
		delete(b.memories, t.ref)
		delete(b.failing, t.ref)
	}
}
