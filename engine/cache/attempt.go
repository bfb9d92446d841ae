package cache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/clock"

	"windvane.dev/windvane/engine/cache/transcode"
	"windvane.dev/windvane/engine/kube"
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

// steadyWatch is how long a watch must have lasted for the next to follow it without a pause.
const steadyWatch = time.Second / 2

// run makes attempts, under 2 s apart, until the feed is released.
//
// This is not client-go's Reflector, which cannot list at an exact version or
// resume from a store's, and whose first list may be stale. Here what a list
// lacks is taken to be deleted.
func (f *feed) run() {
	backoff := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.3, Steps: 8, Cap: 1500 * time.Millisecond}
	delay := backoff.DelayWithReset(clock.RealClock{}, time.Minute)
	useProtobuf := true
	for f.ctx.Err() == nil {
		ctx, interrupt := context.WithCancel(f.ctx)
		a := f.newAttempt(interrupt)
		if useProtobuf {
			a.plan = a.decoder.plan()
		}
		switch err := a.run(ctx); {
		case errors.Is(err, transcode.ErrInexact):
			useProtobuf = false
		case isExpired(err) && a.begin == resume:
			// The store is known to be behind, so the list follows at once.
		case ctx.Err() == nil:
			if err != nil && !isExpired(err) {
				f.fail(err)
			}
			select {
			case <-ctx.Done():
			case <-time.After(delay()):
			}
		}
		interrupt()
	}
}

// attempt is a list, if one is needed, and then watches until one fails.
type attempt struct {
	*feed
	begin beginning
	// version is that of the store when the attempt began.
	version string
	// decoder serves listedFor, the members when the attempt began.
	decoder
	plan      *transcode.Plan
	listedFor []*member
}

func (f *feed) newAttempt(interrupt context.CancelFunc) *attempt {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := &attempt{feed: f, begin: f.next, version: f.store.version, decoder: decoder{f.hub.cluster, f.resource.Kind, f.store.projection}}
	f.next, f.interrupt, f.listing = resume, interrupt, a.begin != resume
	if a.begin != resume {
		a.projection, a.listedFor = object.Projection{}, f.members
		for _, m := range f.members {
			a.projection = a.projection.Union(m.subscription.request.Projection)
		}
	}
	return a
}

// describe says what was being done, unless it is a denial, which says so itself.
func (a *attempt) describe(doing string, err error) error {
	if _, denied := errors.AsType[*kube.DeniedError](err); denied {
		return err
	}
	return fmt.Errorf("%s %s: %w", doing, a.resourceName(), a.explain(err))
}

func (a *attempt) run(ctx context.Context) error {
	if a.begin != resume {
		if err := a.list(ctx); err != nil {
			a.abandonList()
			return a.describe("listing", err)
		}
	}
	for {
		began := time.Now()
		if err := a.watch(ctx); err != nil {
			return a.describe("watching", err)
		}
		if time.Since(began) < steadyWatch {
			return nil
		}
	}
}

// watch follows one response to its end. A broken connection is no failure: the next goes on from the last event.
func (a *attempt) watch(ctx context.Context) error {
	a.mu.Lock()
	version, recovering := a.store.version, a.failure != nil
	a.mu.Unlock()
	seconds := minWatchSeconds + rand.IntN(watchSecondsSpread)
	if recovering {
		// The store is not trusted again until a short watch has told what it missed.
		seconds = 1
	}
	response, err := a.open(ctx, url.Values{
		"watch": {"true"}, "allowWatchBookmarks": {"true"}, "resourceVersion": {version},
		"timeoutSeconds": {strconv.Itoa(seconds)},
	})
	if err != nil {
		if isExpired(err) || isTooNew(err) || apierrors.IsNotFound(err) {
			a.then(listNewest)
		}
		return err
	}
	defer response.close()
	if !recovering {
		a.works()
	}
	for err == nil && ctx.Err() == nil {
		err = a.follow(response)
	}
	var refusal *apierrors.StatusError
	switch {
	case err == nil, errors.Is(err, transcode.ErrInexact), apierrors.IsTooManyRequests(err):
	case response.body.end != nil && !errors.As(err, &refusal):
		if errors.Is(response.body.end, io.EOF) {
			a.works()
		}
		return nil
	default:
		// A watch from the same version would meet the same event.
		a.then(listNewest)
	}
	return err
}

// follow applies the next event.
func (a *attempt) follow(from wire) error {
	kind, o, err := from.event()
	switch {
	case err != nil:
		return err
	case o == nil || o.ResourceVersion == "":
		return fmt.Errorf("an event of type %q has no object with a resourceVersion", kind)
	case kind == watch.Added, kind == watch.Modified:
		it := item{o, a.keeps(o)}
		a.change(func(s *store) []Event { return s.put(it) })
	case kind == watch.Deleted:
		a.change(func(s *store) []Event { return s.remove(o) })
	case kind == watch.Bookmark:
		a.change(func(s *store) []Event { s.reach(o.ResourceVersion); return nil })
	default:
		return fmt.Errorf("an event has the unknown type %q", kind)
	}
	return nil
}

// then has the next attempt begin so, at least.
func (f *feed) then(begin beginning) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.next = max(f.next, begin)
}

func isExpired(err error) bool { return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) }

func isTooNew(err error) bool {
	return apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}
