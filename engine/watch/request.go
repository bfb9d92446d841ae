package watch

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/url"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
)

const (
	// The server is asked to end each watch after 40 to 50 seconds. So a
	// connection that has been silent for maxSilence is broken.
	minWatchSeconds, watchSecondsSpread = 40, 10
	maxSilence                          = 55 * time.Second

	readBuffer = 32 << 10
)

// List and Watch complete cache.ListerWatcher. The Reflector calls the forms with a context.

func (a *attempt) List(options metav1.ListOptions) (runtime.Object, error) {
	return a.ListWithContext(a.ctx, options)
}

func (a *attempt) Watch(options metav1.ListOptions) (watch.Interface, error) {
	return a.WatchWithContext(a.ctx, options)
}

// IsWatchListSemanticsUnSupported has the Reflector list in pages. Those are
// decoded as they arrive too, and unlike a streaming list can be had at an exact version.
func (a *attempt) IsWatchListSemanticsUnSupported() bool { return true }

// ListWithContext gives one page. It never takes the Reflector's resourceVersion,
// which admits a stale list: what a list lacks is taken to be deleted.
func (a *attempt) ListWithContext(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	if a.begin == resume {
		return &internalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: a.version}}, nil
	}
	query := url.Values{"limit": {strconv.FormatInt(options.Limit, 10)}}
	exact := a.begin == listSame && options.Continue == ""
	switch {
	case options.Continue != "":
		query.Set("continue", options.Continue)
	case exact:
		query.Set("resourceVersion", a.version)
		query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
	}
	page, err := a.page(ctx, query)
	if exact && lacksVersion(err) {
		page, err = a.page(ctx, url.Values{"limit": query["limit"]})
	}
	if err != nil && ctx.Err() == nil && !isExpired(err) {
		a.fail("listing", err)
	}
	return page, err
}

func isExpired(err error) bool { return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) }

// lacksVersion reports whether the server cannot serve a resourceVersion: it is
// too old, too new, or the server takes none.
func lacksVersion(err error) bool {
	return isExpired(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge) ||
		apierrors.IsBadRequest(err) || apierrors.IsInvalid(err)
}

func (a *attempt) page(ctx context.Context, query url.Values) (*internalversion.List, error) {
	if !query.Has("continue") {
		a.spare = 0
	}
	response, err := a.open(ctx, query, "List")
	if err != nil {
		return nil, err
	}
	defer response.close()
	page := &internalversion.List{}
	page.ListMeta, err = response.list(func(o *object.Object) {
		page.Items = append(page.Items, &carrier{a.lighten(o)})
	})
	return page, err
}

// lighten drops the Body of a listed object at once, unless the store or an event will need it.
func (a *attempt) lighten(o *object.Object) item {
	it := item{o, a.keeps(o)}
	a.mu.Lock()
	var known entry
	if e := a.store.entries[keyOf(o)]; e != nil {
		known = *e
	}
	a.mu.Unlock()
	if known.stored != nil {
		o.Share(known.stored)
	}
	changed := a.version != "" && (known.stored == nil || known.stored.ResourceVersion != o.ResourceVersion)
	switch {
	case it.kept || known.asked || changed:
	case a.spare+len(o.Body) <= bodyBudget:
		a.spare += len(o.Body)
	default:
		o.Body = nil
	}
	return it
}

// WatchWithContext opens a watch.
func (a *attempt) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	ctx, stop := context.WithCancel(ctx)
	response, err := a.open(ctx, url.Values{
		"watch": {"true"}, "allowWatchBookmarks": {"true"}, "resourceVersion": {options.ResourceVersion},
		"timeoutSeconds": {strconv.Itoa(minWatchSeconds + rand.IntN(watchSecondsSpread))},
	}, "")
	if err != nil {
		defer stop()
		if ctx.Err() == nil {
			a.watchFailed(err)
		}
		return nil, err
	}
	a.opened()
	w := &watcher{events: make(chan watch.Event, 32), stop: stop}
	a.hub.running.Go(func() {
		defer close(w.events)
		defer response.close()
		a.relay(ctx, response, w.events)
	})
	return w, nil
}

func (a *attempt) watchFailed(err error) {
	if isExpired(err) || apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge) {
		a.then(listNewest)
	}
	if !isExpired(err) {
		a.fail("watching", err)
	}
}

// relay passes events on until the response ends. A broken connection is no
// failure: the Reflector opens another, from the last event.
func (a *attempt) relay(ctx context.Context, response *response, events chan<- watch.Event) {
	for {
		kind, o, err := response.event()
		event := watch.Event{Type: kind, Object: &carrier{item{Object: o}}}
		if err != nil {
			var refusal *apierrors.StatusError
			if !errors.As(err, &refusal) {
				if response.body.ended {
					return
				}
				refusal = apierrors.NewInternalError(err)
			}
			if !apierrors.IsTooManyRequests(err) {
				// Only a list shows whether the fault lasts, as a watch opens in any case.
				a.then(listSame)
				a.watchFailed(err)
			}
			event = watch.Event{Type: watch.Error, Object: &refusal.ErrStatus}
		}
		select {
		case events <- event:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

type watcher struct {
	events chan watch.Event
	stop   context.CancelFunc
}

func (w *watcher) ResultChan() <-chan watch.Event { return w.events }

func (w *watcher) Stop() { w.stop() }

// wire reads one encoding of the answer to a list or a watch.
type wire interface {
	list(each func(*object.Object)) (metav1.ListMeta, error)
	// event gives an ERROR event as an *apierrors.StatusError.
	event() (watch.EventType, *object.Object, error)
}

type response struct {
	wire
	body *watchdog
}

// open begins a list or a watch. The suffix is what the answer's kind has after that of an object.
func (a *attempt) open(ctx context.Context, query url.Values, suffix string) (*response, error) {
	if a.name != "" {
		query.Set("fieldSelector", fields.OneTermEqualSelector("metadata.name", a.name).String())
	}
	if a.labelSelector != "" {
		query.Set("labelSelector", a.labelSelector)
	}
	accept := runtime.ContentTypeJSON
	if a.projection.MetadataOnly() {
		accept = runtime.ContentTypeJSON + ";as=PartialObjectMetadata" + suffix + ";g=meta.k8s.io;v=v1," + accept
	}
	ctx, cancel := context.WithCancel(ctx)
	body, _, err := a.hub.client.Stream(ctx, kube.Request{Resource: a.resource, Namespace: a.namespace, Query: query, Accept: accept})
	if err != nil {
		cancel()
		return nil, err
	}
	guarded := &watchdog{body: body, cancel: cancel, timer: time.AfterFunc(maxSilence, cancel)}
	return &response{newJSONWire(bufio.NewReaderSize(guarded, readBuffer), a.hub.cluster, a.resource.Kind, a.projection), guarded}, nil
}

func (r *response) close() {
	r.body.timer.Stop()
	// Nothing more is read, so the error is of no use.
	_ = r.body.body.Close()
	r.body.cancel()
}

// watchdog is the body of a response, which it cancels when a read takes maxSilence.
type watchdog struct {
	body   io.ReadCloser
	cancel context.CancelFunc
	timer  *time.Timer
	// ended says that a read has failed, or met the end.
	ended bool
}

func (w *watchdog) Read(p []byte) (int, error) {
	w.timer.Reset(maxSilence)
	n, err := w.body.Read(p)
	w.timer.Stop()
	w.ended = w.ended || err != nil
	return n, err
}
