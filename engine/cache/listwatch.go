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
	"windvane.dev/windvane/engine/cache/wire"
	"windvane.dev/windvane/engine/kube"
)

// startMode says what a listWatch does before it watches. When two modes are requested, the greater one wins.
type startMode int

const (
	// resumeWatch skips the list, and watches from the store's resourceVersion.
	resumeWatch startMode = iota
	// listSameVersion lists at exactly the store's resourceVersion. That fetches more fields or Bodies without
	// skipping any event.
	listSameVersion
	// listLatest lists the current state.
	listLatest
)

// minHealthyWatch is how long a watch must last to be reopened without backoff.
const minHealthyWatch = time.Second / 2

// run lists and watches until the informer is stopped. It retries after a failure with a backoff of under 2 s.
//
// It does not use client-go's Reflector, which can neither list at an exact resourceVersion nor resume from a store's.
// The Reflector's first list may also be stale, whereas the engine treats an object that a list lacks as deleted.
func (inf *informer) run() {
	backoff := wait.Backoff{
		Duration: 100 * time.Millisecond,
		Factor:   2,
		Jitter:   0.3,
		Steps:    8,
		Cap:      1500 * time.Millisecond,
	}
	delay := backoff.DelayWithReset(clock.RealClock{}, time.Minute)
	useProtobuf := true
	for inf.ctx.Err() == nil {
		ctx, interrupt := context.WithCancel(inf.ctx)
		lw := inf.newListWatch(interrupt)
		if useProtobuf {
			lw.codec.EnableProtobuf()
		}
		switch err := lw.run(ctx); {
		case errors.Is(err, transcode.ErrInexact):
			useProtobuf = false
		case isExpired(err) && lw.start == resumeWatch:
			// The resourceVersion is too old, so the store is stale. List again without backoff.
		case ctx.Err() == nil:
			if err != nil && !isExpired(err) {
				inf.setFailed(err)
			}
			select {
			case <-ctx.Done():
			case <-time.After(delay()):
			}
		}
		interrupt()
	}
}

// listWatch is one iteration of informer.run: a list if one is needed, and then watches until one of them fails.
// It corresponds to one call of the Reflector's ListAndWatch.
type listWatch struct {
	informer *informer
	start    startMode
	// startVersion is the store's resourceVersion when the listWatch was created.
	startVersion string
	// codec decodes the fields that the subscribers in listedFor need. Without a list it keeps the store's projection.
	codec     wire.Codec
	listedFor []*subscriber
}

func (inf *informer) newListWatch(interrupt context.CancelFunc) *listWatch {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	lw := &listWatch{
		informer:     inf,
		start:        inf.nextStart,
		startVersion: inf.store.version,
		codec:        wire.Codec{Cluster: inf.cache.cluster, Kind: inf.resource.Kind},
	}
	inf.nextStart = resumeWatch
	inf.interrupt = interrupt
	inf.listing = lw.start != resumeWatch
	if !inf.listing {
		lw.codec.Projection = inf.store.projection
		return lw
	}
	lw.listedFor = inf.subscribers
	for _, sub := range lw.listedFor {
		lw.codec.Projection = lw.codec.Projection.Union(sub.subscription.request.Projection)
	}
	return lw
}

func (lw *listWatch) run(ctx context.Context) error {
	if lw.start != resumeWatch {
		if err := lw.list(ctx); err != nil {
			lw.abandonList()
			return lw.wrapError("listing", err)
		}
	}
	for {
		began := time.Now()
		if err := lw.watch(ctx); err != nil {
			return lw.wrapError("watching", err)
		}
		if time.Since(began) < minHealthyWatch {
			return nil
		}
	}
}

// wrapError adds the verb and the resource to an error. A DeniedError names both already.
func (lw *listWatch) wrapError(doing string, err error) error {
	if _, denied := errors.AsType[*kube.DeniedError](err); denied {
		return err
	}
	return fmt.Errorf("%s %s: %w", doing, lw.informer.resourceName(), lw.informer.translateNotFound(err))
}

// watch runs one watch request to its end. A broken connection is not an error, because the next watch resumes from
// the last event.
func (lw *listWatch) watch(ctx context.Context) error {
	inf := lw.informer
	inf.mu.Lock()
	version := inf.store.version
	recovering := inf.failure != nil
	inf.mu.Unlock()
	seconds := minWatchSeconds + rand.IntN(watchJitterSeconds)
	if recovering {
		// After a failure the store may be stale. It is trusted again once a short watch has delivered the missed
		// events and ended cleanly.
		seconds = 1
	}
	stream, err := lw.open(ctx, url.Values{
		"watch":               {"true"},
		"allowWatchBookmarks": {"true"},
		"resourceVersion":     {version},
		"timeoutSeconds":      {strconv.Itoa(seconds)},
	})
	if err != nil {
		if isExpired(err) || isTooNew(err) || apierrors.IsNotFound(err) {
			inf.listLatestNext()
		}
		return err
	}
	defer stream.close()
	if !recovering {
		inf.setHealthy()
	}
	for err == nil && ctx.Err() == nil {
		err = inf.applyNextEvent(stream.decoder)
	}
	_, isErrorEvent := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil, errors.Is(err, transcode.ErrInexact), apierrors.IsTooManyRequests(err):
		// The next watch can resume from the last event.
	case stream.readErr != nil && !isErrorEvent:
		if errors.Is(stream.readErr, io.EOF) {
			inf.setHealthy()
		}
		return nil
	default:
		// A watch from the same resourceVersion would fail on the same event.
		inf.listLatestNext()
	}
	return err
}

// applyNextEvent reads one watch event, and applies it to the store.
func (inf *informer) applyNextEvent(decoder wire.Decoder) error {
	eventType, o, err := decoder.Event()
	switch {
	case err != nil:
		return err
	case o == nil || o.ResourceVersion == "":
		return fmt.Errorf("an event of type %q has no object with a resourceVersion", eventType)
	case eventType == watch.Added, eventType == watch.Modified:
		it := item{Object: o, kept: inf.keeps(o)}
		inf.updateAndNotify(func(s *store) []Event { return s.put(it) })
	case eventType == watch.Deleted:
		inf.updateAndNotify(func(s *store) []Event { return s.remove(o) })
	case eventType == watch.Bookmark:
		inf.updateAndNotify(func(s *store) []Event {
			s.bookmark(o.ResourceVersion)
			return nil
		})
	default:
		return fmt.Errorf("an event has the unknown type %q", eventType)
	}
	return nil
}

// listLatestNext makes the next listWatch start with a list of the current state.
func (inf *informer) listLatestNext() {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	inf.nextStart = listLatest
}

// isExpired reports whether the server no longer has the history for a resourceVersion (410 Gone).
func isExpired(err error) bool { return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) }

// isTooNew reports whether the server has not reached a resourceVersion, as after a restore from backup.
func isTooNew(err error) bool {
	return apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}
