// Package budget bounds the memory that passes use. Each pass has an [Account], and all share one [Pool].
package budget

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
	// copiesPerWrite is how often an object is in memory during its write: as a request, a response, and their buffers.
	copiesPerWrite = 4
	// maxBytesInFlight limits the total size of the objects that one action writes at the same time.
	maxBytesInFlight = 4 << 20
	// smallBytes is the size below which a text or an object is not worth measuring exactly, or sharing.
	smallBytes = 4 << 10
)

// ErrInUse means that the pool has no room for the pass now. The pass must end, and be tried again.
var ErrInUse = errors.New("other passes are using the memory that this one needs")

// LimitError means that the pass needs more than any pass may have.
type LimitError struct{ pool *Pool }

func (e *LimitError) Error() string {
	return fmt.Sprintf("the pass needs more than %d MiB of memory, which is the limit for one object: %s",
		e.pool.perPass>>20, e.pool.advice)
}

// Account counts the memory that one pass builds: decoded objects, the results of expressions, manifests,
// requests and responses. What several values share counts once. The count is an estimate, but it is the same each
// time for the same inputs, so that whether an object fits does not depend on what else the engine is doing.
type Account struct {
	pool *Pool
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

// Open returns the account of a real pass.
func (p *Pool) Open() Account { return Account{pool: p} }

// OpenForDryRun returns an account that waits for memory until ctx is done.
func (p *Pool) OpenForDryRun(ctx context.Context) Account { return Account{pool: p, dryRun: ctx} }

func (m *Account) used() int { return m.kept + m.scratch }

// Refusal returns the error of an allocation that was refused, after which the present action must do no more.
func (m *Account) Refusal() error { return cmp.Or(m.crowdedOut, m.overLimit) }

// Allocate accounts for memory that the present action is about to use. If it fails, it has counted nothing.
func (m *Account) Allocate(bytes int) error {
	if total := m.used() + bytes; total > freeBytes {
		if err := m.grow(total); err != nil && !m.overdrawing {
			return err
		}
	}
	m.scratch += bytes
	return nil
}

// Free gives back memory that the present action has allocated.
func (m *Account) Free(bytes int) { m.scratch -= bytes }

// Mark is a point in the allocations of the present action.
type Mark int

// Mark returns the present point, for KeepSince or FreeSince.
func (m *Account) Mark() Mark { return Mark(m.scratch) }

// FreeSince gives back what has been allocated since a mark.
func (m *Account) FreeSince(mark Mark) { m.scratch = int(mark) }

// KeepAction makes all that the present action renders last until the pass ends.
func (m *Account) KeepAction() { m.keepsScratch = true }

// SetOverdraft says whether allocations succeed even if there is no room. The action then stops at its next step.
func (m *Account) SetOverdraft(allowed bool) { m.overdrawing = allowed }

// grow makes room for a total, or records why there is none.
func (m *Account) grow(total int) error {
	switch {
	case total > m.pool.perPass+m.headroom:
		m.overLimit = &LimitError{pool: m.pool}
		return m.overLimit
	case m.crowdedOut != nil || m.takeShared(total) || m.takeReserve():
	default:
		m.crowdedOut = ErrInUse
	}
	return m.crowdedOut
}

// takeShared reports whether a total fits in what the pass holds, or can take of the pool's shared part.
func (m *Account) takeShared(total int) bool {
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
func (m *Account) takeReserve() bool {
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

// KeepSince makes what has been allocated since a mark last until the pass ends.
func (m *Account) KeepSince(mark Mark) {
	m.kept += m.scratch - int(mark)
	m.scratch = int(mark)
}

// Keep accounts for memory that is in use already, and lasts until the pass ends. If there is no room for it, the
// action stops at its next step.
func (m *Account) Keep(bytes int) {
	if m.Allocate(bytes) == nil {
		m.scratch -= bytes
	}
	m.kept += bytes
}

// Checkpoint returns a function that frees everything that is allocated until it is called.
func (m *Account) Checkpoint() (rollBack func()) {
	kept, scratch, largest := m.kept, m.scratch, m.largest
	return func() { m.kept, m.scratch, m.largest = kept, scratch, largest }
}

// EndAction frees what an action has rendered.
func (m *Account) EndAction() {
	if m.keepsScratch {
		m.KeepSince(Mark(copiesPerWrite * m.largest))
	}
	if m.overLimit != nil {
		m.headroom = freeBytes
	}
	m.scratch, m.largest, m.keepsScratch, m.overLimit = 0, 0, false, nil
	m.shrink()
}

// Finish closes the account, and returns the outcome of the pass. A pass that found no room in the pool
// must run again, even if it only cost a field of the status, or if some part has ignored the error.
func (m *Account) Finish(outcome error) error {
	m.Close()
	return cmp.Or(m.crowdedOut, outcome)
}

// Close gives everything back to the pool.
func (m *Account) Close() {
	m.kept, m.scratch, m.largest, m.overLimit = 0, 0, 0, nil
	m.shrink()
}

// shrink gives back to the pool what the pass no longer uses.
func (m *Account) shrink() {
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

// WillEncode accounts for the copies that writing a value of some size makes. They are garbage after the write,
// so only the largest value of an action counts.
func (m *Account) WillEncode(bytes int) error {
	if bytes <= max(m.largest, smallBytes) {
		return nil
	}
	if err := m.Allocate(copiesPerWrite * (bytes - m.largest)); err != nil {
		return err
	}
	m.largest = bytes
	return nil
}

// WritesInFlight returns how many of the present action's writes may run at once, up to a wanted number.
// It allocates their extra memory, which the caller frees. If there is no room, they run one after another.
func (m *Account) WritesInFlight(wanted int) (count, extra int) {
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

// Decode returns the value of an object and its size, which it allocates first.
func (m *Account) Decode(o *object.Object) (value map[string]any, size int, _ error) {
	size = jsonvalue.DecodedSize(o.Body)
	if err := m.Allocate(size); err != nil {
		return nil, 0, err
	}
	return o.Value(), size, nil
}

// CheckRoomToDecode fails if there is no memory to decode an object, which may be nil. It allocates nothing.
func (m *Account) CheckRoomToDecode(o *object.Object) error {
	if o == nil || len(o.Body) < smallBytes {
		return nil
	}
	defer m.Checkpoint()()
	return m.Allocate(jsonvalue.DecodedSize(o.Body))
}

// KeepResponse accounts for the response to a write, which the pass holds until it ends.
// A dry run makes up its responses, with more fields than real ones have, and must not fail
// where a real pass would not.
func (m *Account) KeepResponse(o *object.Object) {
	if o != nil && len(o.Body) > smallBytes && m.dryRun == nil {
		m.Keep(len(o.Body))
	}
}

// KeepValue accounts for a value that no expression has built, and that the pass holds until it ends.
func (m *Account) KeepValue(value any) { m.Keep(jsonvalue.HeapSize(value, m.pool.perPass)) }

// Base64 encodes a value of a Secret. The pass keeps the result, in order to redact it.
func (m *Account) Base64(text string) (string, error) {
	if encoded, known := m.encoded[text]; known {
		return encoded, nil
	}
	defer m.KeepSince(m.Mark())
	if err := m.Allocate(len(text) + base64.StdEncoding.EncodedLen(len(text))); err != nil {
		return "", err
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(text))
	if len(text) > smallBytes {
		lazymap.Put(&m.encoded, text, encoded)
	}
	return encoded, nil
}
