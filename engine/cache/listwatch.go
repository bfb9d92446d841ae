package cache

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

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

const (
	// minHealthyWatch is how long a watch must last to be reopened without backoff.
	minHealthyWatch = time.Second / 2
	// stableWatch is how long a watch must have lasted for the backoff to start afresh.
	stableWatch = 5 * time.Second
	// endTolerance is how far from its timeout a watch may end without counting as interrupted.
	endTolerance = 3 * time.Second
	// maxEmptyWatches is how many watches in a row may end at once and without an event before that is a failure.
	maxEmptyWatches = 2
)

var errEmptyWatch = errors.New("the watch ends at once, with no event")

// run lists and watches until the informer is stopped. It retries after a failure with a growing backoff.
//
// It does not use client-go's Reflector, which can neither list at an exact resourceVersion nor resume from a store's.
// The Reflector's first list may also be stale, whereas the engine treats an object that a list lacks as deleted.
func (inf *informer) run() {
	defer inf.releaseQuota()
	retries := &retries{backoff: kube.Backoff{First: 100 * time.Millisecond, Factor: 2}}
	useProtobuf := true
	for inf.ctx.Err() == nil {
		ctx, interrupt := context.WithCancel(inf.ctx)
		lw := inf.newListWatch(interrupt)
		lw.retries = retries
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
			seconds, _ := apierrors.SuggestsClientDelay(err)
			select {
			case <-ctx.Done():
			case <-inf.retryNow:
			case <-time.After(max(retries.backoff.Next(), min(time.Duration(seconds)*time.Second, kube.MaxBackoff))):
			}
		}
		interrupt()
	}
}

// retries is what one listWatch passes on to the next about recent failures.
type retries struct {
	backoff kube.Backoff
	// emptyWatches counts the consecutive watches that ended at once and without an event.
	emptyWatches int
}

// listWatch is one iteration of informer.run: a list if one is needed, and then watches until one of them fails.
// It corresponds to one call of the Reflector's ListAndWatch.
type listWatch struct {
	informer *informer
	retries  *retries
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
	lw.codec.SmallBuffer = inf.cache.Quota != nil || inf.cache.cluster != ""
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
		if needsList(err) {
			inf.listLatestNext()
		}
		inf.noteInterruption(ctx, err)
		return err
	}
	defer stream.close()
	if err := lw.checkNotRewound(ctx); err != nil {
		return err
	}
	if !recovering {
		inf.setHealthy()
	}
	began, events := time.Now(), 0
	for ctx.Err() == nil {
		if err = inf.applyNextEvent(stream.decoder); err != nil {
			break
		}
		events++
	}
	lasted := time.Since(began)
	if lasted > stableWatch {
		lw.retries.backoff.Reset()
	}
	onTime := (lasted - time.Duration(seconds)*time.Second).Abs() < endTolerance
	if !onTime || !stream.endedCleanly(err) {
		inf.noteInterruption(ctx, err)
	}
	return lw.judgeEnd(stream, err, events == 0 && lasted < minHealthyWatch)
}

// judgeEnd returns the failure that the end of a watch stands for, or nil. The error is that of the last read of an
// event, and empty says that the watch ended at once and without any.
func (lw *listWatch) judgeEnd(stream *stream, err error, empty bool) error {
	if empty && stream.endedCleanly(err) {
		// The API server does this only while it starts or stops. A proxy that swallows the stream does it every time.
		if lw.retries.emptyWatches++; lw.retries.emptyWatches > maxEmptyWatches {
			return errEmptyWatch
		}
		return nil
	}
	lw.retries.emptyWatches = 0
	switch {
	case err == nil, errors.Is(err, transcode.ErrInexact), apierrors.IsTooManyRequests(err):
		// The next watch can resume from the last event.
	case stream.endedCleanly(err):
		lw.informer.finishRecovery()
		return nil
	case stream.broke(err):
		return nil
	default:
		// A watch from the same resourceVersion would fail on the same event.
		lw.informer.listLatestNext()
	}
	return err
}

// needsList reports whether a refusal means that no watch can resume from the store's resourceVersion.
func needsList(err error) bool {
	return isExpired(err) || isTooNew(err) || kube.IsUnknownPath(err)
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
		if err := inf.checkRoomFor(o); err != nil {
			return err
		}
		it := inf.newItem(o)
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
