package pass

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass/lazymap"
	"windvane.dev/windvane/rules/jsonvalue"
)

const (
	// bytesPerItem is what the engine itself holds for one item of a forEach or one target, while the action runs.
	bytesPerItem = 256
	// copiesPerWrite is how often an object is in memory during its write: as a request, a response, and their buffers.
	copiesPerWrite = 4
	// maxBytesInFlight limits the total size of the objects that one action writes at the same time.
	maxBytesInFlight = 4 << 20
	// smallBytes is the size below which a text or an object is not worth measuring exactly, or sharing.
	smallBytes = 4 << 10
)

var errMemoryInUse = errors.New("other passes are using the memory that this one needs")

// memoryAccount counts the memory that one pass builds: decoded objects, the results of expressions, manifests,
// requests and responses. What several values share counts once. The count is an estimate, but it is the same each
// time for the same inputs, so that whether an object fits does not depend on what else the engine is doing.
type memoryAccount struct {
	pool *MemoryPool
	// dryRun is the context of a dry run, which cannot be tried again and so waits for memory. It is nil for a real pass.
	dryRun context.Context

	// kept lasts until the pass ends, and scratch until the present action does.
	kept, scratch int
	// largest is the size of the largest value that the present action serializes.
	largest int
	// keepsScratch is true if something outside the present action holds on to what it has rendered.
	keepsScratch bool
	// overdrawing is true while no allocation may be refused.
	overdrawing bool
	// encoded holds the base64 of long texts, so that all the Secrets of a forEach share one copy.
	encoded map[string]string

	// taken is what the pass has of the pool's shared part, and reserve is the reserve that it holds, or nil.
	taken   int
	reserve chan struct{}

	// overLimit is set once the present action has needed more than a pass may have,
	// and crowdedOut once the pool has had no room for the pass.
	overLimit, crowdedOut error
	// headroom is added to the limit after an action has failed on it, so that the status can say so.
	headroom int
}

func (m *memoryAccount) used() int { return m.kept + m.scratch }

// refusal returns the error of an allocation that was refused, after which the present action must do no more.
func (m *memoryAccount) refusal() error { return cmp.Or(m.crowdedOut, m.overLimit) }

// allocate accounts for memory that the present action is about to use. If it fails, it has counted nothing.
func (m *memoryAccount) allocate(bytes int) error {
	if total := m.used() + bytes; total > freeBytes {
		if err := m.grow(total); err != nil && !m.overdrawing {
			return err
		}
	}
	m.scratch += bytes
	return nil
}

func (m *memoryAccount) free(bytes int) { m.scratch -= bytes }

// overdraw accounts for memory that is in use already. If there is no room for it, the action stops at its next step.
func (m *memoryAccount) overdraw(bytes int) {
	if m.allocate(bytes) != nil {
		m.scratch += bytes
	}
}

// grow makes room for a total, or records why there is none.
func (m *memoryAccount) grow(total int) error {
	switch {
	case total > m.pool.perPass+m.headroom:
		// The same inputs will fail again, and a retry is expensive.
		m.overLimit = &stopError{reason: Failed, retry: Retry{Wanted: true, After: maxBackoff}, err: fmt.Errorf(
			"the pass needs more than %d MiB of memory, which is the limit for one object: %s",
			m.pool.perPass>>20, m.pool.advice)}
		return m.overLimit
	case m.crowdedOut != nil || m.takeShared(total) || m.takeReserve():
	default:
		m.crowdedOut = transientStop(Stale, errMemoryInUse, 0)
	}
	return m.crowdedOut
}

// takeShared reports whether a total fits in what the pass holds, or can take of the pool's shared part.
func (m *memoryAccount) takeShared(total int) bool {
	missing := total - freeBytes - m.taken
	if missing <= 0 || m.reserve != nil {
		return true
	}
	// Taking more than is missing saves a trip to the pool for each small allocation.
	missing = max(missing, freeBytes/4)
	if m.dryRun != nil || !m.pool.take(missing, total) {
		return false
	}
	m.taken += missing
	return true
}

// takeReserve moves the pass from the pool's shared part to its reserve, and reports whether that was free.
func (m *memoryAccount) takeReserve() bool {
	if m.dryRun != nil {
		select {
		case m.pool.dryRunReserve <- struct{}{}:
			m.reserve = m.pool.dryRunReserve
		case <-m.dryRun.Done():
		}
		return m.reserve != nil
	}
	select {
	case m.pool.reserve <- struct{}{}:
		m.pool.giveBack(m.taken)
		m.reserve, m.taken = m.pool.reserve, 0
	default:
	}
	return m.reserve != nil
}

// keepSince makes what has been allocated since scratch had this size last until the pass ends.
func (m *memoryAccount) keepSince(scratch int) {
	m.kept += m.scratch - scratch
	m.scratch = scratch
}

// keep accounts for memory that is in use already, and lasts until the pass ends.
func (m *memoryAccount) keep(bytes int) {
	defer m.keepSince(m.scratch)
	m.overdraw(bytes)
}

// checkpoint returns a function that frees everything that is allocated until it is called.
func (m *memoryAccount) checkpoint() (rollBack func()) {
	kept, scratch, largest := m.kept, m.scratch, m.largest
	return func() { m.kept, m.scratch, m.largest = kept, scratch, largest }
}

// endAction frees what an action has rendered.
func (m *memoryAccount) endAction() {
	if m.keepsScratch {
		m.keepSince(copiesPerWrite * m.largest)
	}
	if m.overLimit != nil {
		m.headroom = freeBytes
	}
	m.scratch, m.largest, m.keepsScratch, m.overLimit = 0, 0, false, nil
	m.shrink()
}

// finish closes the account, and returns the outcome of the pass. A pass that found no room in the pool
// must run again, even if it only cost a field of the status, or if some part has ignored the error.
func (m *memoryAccount) finish(outcome error) error {
	m.close()
	return cmp.Or(m.crowdedOut, outcome)
}

// close gives everything back to the pool.
func (m *memoryAccount) close() {
	m.kept, m.scratch, m.largest, m.overLimit = 0, 0, 0, nil
	m.shrink()
}

// shrink gives back to the pool what the pass no longer uses.
func (m *memoryAccount) shrink() {
	needed := max(m.used()-freeBytes, 0)
	if spare := m.taken - needed; spare > 0 {
		m.pool.giveBack(spare)
		m.taken = needed
	}
	if m.reserve != nil && needed == 0 {
		<-m.reserve
		m.reserve = nil
	}
}

// willEncode accounts for the copies that writing a value of some size makes. They are garbage after the write,
// so only the largest value of an action counts.
func (m *memoryAccount) willEncode(bytes int) error {
	if bytes <= max(m.largest, smallBytes) {
		return nil
	}
	if err := m.allocate(copiesPerWrite * (bytes - m.largest)); err != nil {
		return err
	}
	m.largest = bytes
	return nil
}

// writesInFlight returns how many of the present action's writes may run at once, up to a wanted number.
// It allocates their extra memory, which the caller frees. If there is no room, they run one after another.
func (m *memoryAccount) writesInFlight(wanted int) (count, extra int) {
	if m.largest == 0 {
		return wanted, 0
	}
	count = max(min(wanted, maxBytesInFlight/m.largest), 1)
	extra = (count - 1) * copiesPerWrite * m.largest
	if total := m.used() + extra; total > m.pool.perPass || !m.takeShared(total) {
		return 1, 0
	}
	m.scratch += extra
	return count, extra
}

// decode returns the value of an object and its size, which it allocates first.
func (m *memoryAccount) decode(o *object.Object) (value map[string]any, size int, _ error) {
	size = jsonvalue.DecodedSize(o.Body)
	if err := m.allocate(size); err != nil {
		return nil, 0, err
	}
	return o.Value(), size, nil
}

// keepResponse accounts for the response to a write, which the pass holds until it ends.
// A dry run makes up its responses, with more fields than real ones have, and must not fail
// where a real pass would not.
func (m *memoryAccount) keepResponse(o *object.Object) {
	if o != nil && len(o.Body) > smallBytes && m.dryRun == nil {
		m.keep(len(o.Body))
	}
}

// keepValue accounts for a value that no expression has built, and that the pass holds until it ends.
func (m *memoryAccount) keepValue(value any) { m.keep(jsonvalue.HeapSize(value, m.pool.perPass)) }

// base64 encodes a value of a Secret. The pass keeps the result, in order to redact it.
func (m *memoryAccount) base64(text string) (string, error) {
	if encoded, known := m.encoded[text]; known {
		return encoded, nil
	}
	defer m.keepSince(m.scratch)
	if err := m.allocate(len(text) + base64.StdEncoding.EncodedLen(len(text))); err != nil {
		return "", err
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(text))
	if len(text) > smallBytes {
		lazymap.Put(&m.encoded, text, encoded)
	}
	return encoded, nil
}
