package clusters

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/process/wakeup"
	"windvane.dev/windvane/engine/world"
)

const (
	eventSenders = 8
	// maxWaitingEvents bounds the memory of the Events that wait to be sent. The engine's own warnings, which are in the
	// log as well, may fill only the first maxWaitingWarnings of these places.
	maxWaitingEvents   = 5000
	maxWaitingWarnings = 2000
	// maxTenantEvents is how many Events of one tenant may wait. They take none of those places.
	maxTenantEvents = 100
	// eventLifetime is how long an Event is retried. The API server keeps one for an hour by default.
	eventLifetime = time.Hour
	// overloadPause is how long a sender rests after the API server has been unable to take an Event.
	overloadPause = time.Second
	// flushTimeout is how long the waiting Events may delay a shutdown.
	flushTimeout = 2 * time.Second
)

var errEventBacklog = &world.UnavailableError{Err: errors.New("too many Events are waiting for the API server")}

// Event is RecordEvent for a caller that is not interested in denials.
func (p *Pool) Event(ctx context.Context, on *object.Object, event world.Event) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return p.RecordEvent(on, event, nil)
}

// RecordEvent queues a Kubernetes Event about an object of the local cluster. It never blocks, and fails only if the
// queue is full. The Event is created through the connection that Recorder returns. If onDenied is set, it is called
// for each 403, and the Event then waits for the permission.
func (p *Pool) RecordEvent(on *object.Object, event world.Event, onDenied func(error)) error {
	conn, err := p.Recorder()
	if err != nil {
		return err
	}
	now := metav1.Now()
	involved := corev1.ObjectReference{Namespace: on.Namespace, Name: on.Name, UID: on.UID}
	involved.SetGroupVersionKind(on.Kind)
	waiting := &waitingEvent{client: conn.Client, tenant: p.Tenant(), own: event.Own, onDenied: onDenied}
	waiting.Event = corev1.Event{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Event"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(on.Namespace, metav1.NamespaceDefault),
			// The name is the same in each attempt, so a lost response does not lead to a second Event.
			Name: kube.Label(on.Name) + "." + strings.ToLower(rand.Text()[:16]),
		},
		InvolvedObject:      involved,
		Type:                event.Type,
		Reason:              event.Reason,
		Message:             event.Message,
		Source:              corev1.EventSource{Component: "windvane"},
		FirstTimestamp:      now,
		LastTimestamp:       now,
		Count:               1,
		ReportingController: "windvane.dev/windvane",
		ReportingInstance:   p.Instance,
	}
	return p.events.add(waiting)
}

type waitingEvent struct {
	corev1.Event
	client   *kube.Client
	tenant   string
	own      bool
	onDenied func(error)
}

// eventRecorder creates Events in the background, so that a slow or refused one holds up no pass.
type eventRecorder struct {
	log     *slog.Logger
	senders sync.WaitGroup

	mu sync.Mutex
	// queue is nil until the first Event, which starts the senders. stop ends them.
	queue workqueue.TypedRateLimitingInterface[*waitingEvent]
	stop  context.CancelFunc
	// waiting counts the Events that are queued, in flight or backing off, by tenant. The platform's are under "".
	waiting map[string]int
}

func (r *eventRecorder) add(event *waitingEvent) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	limit := maxWaitingEvents
	if event.tenant != "" {
		limit = maxTenantEvents
	} else if event.own {
		limit = maxWaitingWarnings
	}
	if r.waiting[event.tenant] >= limit {
		return errEventBacklog
	}
	if r.queue == nil {
		backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[*waitingEvent](time.Second, kube.MaxBackoff)
		r.queue = workqueue.NewTypedRateLimitingQueue(backoff)
		// The senders outlive the pool's context, so that close can flush the queue.
		ctx, stop := context.WithCancel(kube.WithoutRetries(context.Background()))
		r.stop = stop
		for range eventSenders {
			r.senders.Go(func() { r.run(ctx) })
		}
	}
	r.waiting[event.tenant]++
	r.queue.Add(event)
	return nil
}

func (r *eventRecorder) run(ctx context.Context) {
	for {
		event, shutDown := r.queue.Get()
		if shutDown {
			return
		}
		if retry := r.send(ctx, event); retry && time.Since(event.FirstTimestamp.Time) < eventLifetime {
			r.queue.AddRateLimited(event)
		} else {
			r.queue.Forget(event)
			r.mu.Lock()
			r.waiting[event.tenant]--
			r.mu.Unlock()
		}
		r.queue.Done(event)
	}
}

// send makes one attempt, and reports whether another is needed. An Event in a namespace that is terminating or gone
// is dropped.
func (r *eventRecorder) send(ctx context.Context, event *waitingEvent) (retry bool) {
	events := event.client.Dynamic().Resource(corev1.SchemeGroupVersion.WithResource("events"))
	_, err := kube.Save(ctx, events.Namespace(event.Namespace), &event.Event)
	status, answered := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil, apierrors.IsAlreadyExists(err):
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause), apierrors.IsNotFound(err):
	case !answered, apierrors.IsTooManyRequests(err), status.ErrStatus.Code >= http.StatusInternalServerError:
		wakeup.Sleep(ctx, overloadPause)
		return true
	case event.onDenied == nil:
		r.log.Debug("cannot record an Event", "error", err)
	case apierrors.IsForbidden(err):
		event.onDenied(err)
		return true
	default:
		// The server's message is left out, because it may quote the Event.
		r.log.Warn("the API server refuses an Event as "+string(status.ErrStatus.Reason), "reason", event.Reason,
			"object", event.InvolvedObject.Kind+" "+event.Namespace+"/"+event.InvolvedObject.Name)
	}
	return false
}

// close waits briefly for the waiting Events, and then stops the senders.
func (r *eventRecorder) close() {
	waiting := 0
	// A timeout shows in the number of Events that still wait.
	_ = wait.PollUntilContextTimeout(context.Background(), flushTimeout/100, flushTimeout, true,
		func(context.Context) (bool, error) {
			r.mu.Lock()
			defer r.mu.Unlock()
			waiting = 0
			for _, count := range r.waiting {
				waiting += count
			}
			return waiting == 0, nil
		})
	if waiting > 0 {
		r.log.Warn("the API server has not taken some Events, which are dropped", "events", waiting)
	}
	r.mu.Lock()
	if r.queue != nil {
		r.stop()
		r.queue.ShutDown()
	}
	r.mu.Unlock()
	r.senders.Wait()
}
