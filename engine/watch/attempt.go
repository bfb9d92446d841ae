package watch

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"windvane.dev/windvane/engine/object"
)

// beginning is how an attempt gets the state from which it watches. Each does more than the one before.
type beginning int

const (
	// resume lists nothing: the store is right at its version.
	resume beginning = iota
	// listSame lists at the store's version, for other fields or Bodies, so that no event is skipped.
	listSame
	// listNewest lists the present state.
	listNewest
)

// pageSize is the number of objects in one response to a list.
const pageSize = 2000

// retries keeps attempts under 2 s apart.
func retries() *wait.Backoff {
	return &wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.3, Steps: 8, Cap: 1500 * time.Millisecond}
}

// run makes attempts until the feed is released.
func (f *feed) run() {
	delay := retries().DelayWithReset(clock.RealClock{}, time.Minute)
	for f.ctx.Err() == nil {
		// Failures are reported through handlers, so client-go's own log is dropped.
		ctx, interrupt := context.WithCancel(logr.NewContext(f.ctx, logr.Discard()))
		f.newAttempt(interrupt).run(ctx)
		select {
		case <-ctx.Done():
		case <-time.After(delay()):
		}
		interrupt()
	}
}

// attempt is one run of a Reflector, whose ListerWatcher and store it is.
type attempt struct {
	*feed
	begin beginning
	// version is that of the store when the attempt began.
	version string
	// projection serves listedFor, the members when the attempt began.
	projection object.Projection
	listedFor  []*member
	// spare is the part of the budget that the pages so far have used.
	spare  int
	events []Event // a buffer
}

func (f *feed) newAttempt(interrupt context.CancelFunc) *attempt {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := &attempt{feed: f, begin: f.next, version: f.store.version, projection: f.store.projection}
	f.next, f.interrupt, f.listing = resume, interrupt, a.begin != resume
	if a.begin != resume {
		a.projection, a.listedFor = object.Projection{}, f.members
		for _, m := range f.members {
			a.projection = a.projection.Union(m.subscription.request.Projection)
		}
	}
	return a
}

func (a *attempt) run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reflector := cache.NewReflectorWithOptions(a, nil, a, cache.ReflectorOptions{Name: a.resourceName(), Backoff: retries()})
	reflector.WatchListPageSize = pageSize
	// ListWithContext and WatchWithContext have reported any error.
	_ = reflector.ListAndWatchWithContext(ctx)

	a.mu.Lock()
	defer a.mu.Unlock()
	if a.listing {
		a.next, a.listing = max(a.next, a.begin), false
		if a.store.version == "" {
			a.store.forgetWrites()
		}
	}
}

// then has the next attempt begin so, at least.
func (f *feed) then(begin beginning) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.next = max(f.next, begin)
}

// Add, Update, Delete, Replace, Resync and Bookmark make an attempt a cache.ReflectorStore.

func (a *attempt) Add(added any) error { return a.Update(added) }

func (a *attempt) Update(updated any) error {
	it := updated.(*carrier).item
	it.kept = a.keeps(it.Object)
	a.change(func(s *store) []Event {
		a.events = s.put(a.events[:0], it)
		return a.events
	})
	return nil
}

func (a *attempt) Delete(deleted any) error {
	a.change(func(s *store) []Event { return s.remove(nil, deleted.(*carrier).Object) })
	return nil
}

func (a *attempt) Bookmark(version string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.store.version = version
	a.store.sweep()
	return nil
}

func (a *attempt) Resync() error { return nil }

func (a *attempt) Replace(listed []any, version string) error {
	if a.begin == resume {
		return nil
	}
	if version == "" {
		err := errors.New("the list has no resourceVersion, so it cannot be watched")
		a.fail("listing", err)
		return err
	}
	items := make([]item, len(listed))
	for i := range listed {
		items[i] = listed[i].(*carrier).item
	}
	a.change(func(s *store) []Event {
		a.failure, a.listing = nil, false
		a.lists++
		for _, m := range a.listedFor {
			m.listedFor = true
		}
		if a.next != resume {
			a.interrupt()
		}
		return s.replace(items, version, a.projection)
	})
	a.listedFor = nil
	a.admit()
	return nil
}

// carrier takes an item through the Reflector, which reads only its resourceVersion.
type carrier struct {
	item
}

func (c *carrier) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

func (c *carrier) DeepCopyObject() runtime.Object { return &carrier{c.item} }

func (c *carrier) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{ResourceVersion: c.ResourceVersion}
}
