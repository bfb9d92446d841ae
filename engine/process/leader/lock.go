package leader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	coordination "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
)

// lock is the elector's access to the Lease. Unlike client-go's own, it ends
// the leadership by itself, and does not take a deleted Lease for a free one.
// One goroutine uses it at a time.
type lock struct {
	client   *kube.Client
	log      *slog.Logger
	identity string
	// lease is as last read or written. It has no resourceVersion while it is absent.
	lease coordination.Lease

	lose   context.CancelCauseFunc
	expiry *time.Timer
	// tried says that a write was sent, and led that one succeeded.
	tried, led bool
	// complaint is the failure that was logged last.
	complaint string
}

func newLock(config *rest.Config, namespace, instance string, log *slog.Logger, lose context.CancelCauseFunc) (*lock, error) {
	config = rest.CopyConfig(config)
	config.Timeout = requestTimeout
	if config.Dial == nil {
		// client-go shares no connection with a configuration that has its own dialer.
		config.Dial = new(net.Dialer).DialContext
	}
	client, err := kube.New(config)
	if err != nil {
		return nil, err
	}
	l := &lock{client: client, log: log, identity: newIdentity(), lose: lose}
	l.lease.Namespace, l.lease.Name = namespace, LeaseName(instance)
	l.lease.Labels = map[string]string{"app.kubernetes.io/managed-by": "windvane"}
	l.expiry = time.AfterFunc(tenure, func() { lose(fmt.Errorf("it could not be renewed for %s", tenure)) })
	l.expiry.Stop()
	return l, nil
}

func (l *lock) Identity() string { return l.identity }

func (l *lock) Describe() string { return l.lease.Namespace + "/" + l.lease.Name }

func (l *lock) RecordEvent(string) {}

func (l *lock) record() *resourcelock.LeaderElectionRecord {
	return resourcelock.LeaseSpecToLeaderElectionRecord(&l.lease.Spec)
}

// Get gives the record, and bytes that change whenever it does. Of a Lease that
// is absent it gives the last record: its holder may not know yet.
func (l *lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	before := l.record().HolderIdentity
	err := l.exchange(ctx, kube.Request{Name: l.lease.Name})
	if apierrors.IsNotFound(err) {
		l.lease.ResourceVersion, l.lease.UID = "", ""
	} else if err != nil {
		return nil, nil, l.complain(ctx, err)
	}
	switch holder := l.record().HolderIdentity; {
	case l.led && holder != l.identity:
		err := fmt.Errorf("its holder is now %q", holder)
		l.lose(err)
		return nil, nil, err
	case holder != before && holder != "" && holder != l.identity:
		announce(l.log, l.Describe(), holder)
	}
	raw, err := json.Marshal(l.lease.Spec)
	return l.record(), raw, err
}

func (l *lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.Update(ctx, record)
}

// Update takes or renews the Lease, on condition that it is as last seen.
func (l *lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	sent := time.Now()
	l.tried = true
	if err := l.write(ctx, record); err != nil {
		return l.complain(ctx, err)
	}
	l.led, l.complaint = true, ""
	l.expiry.Reset(tenure - time.Since(sent))
	return nil
}

// release frees the Lease if this replica holds it. It reads first, as a write that was cancelled may have gone through.
func (l *lock) release(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for l.tried {
		err := l.exchange(ctx, kube.Request{Name: l.lease.Name})
		if record, now := l.record(), metav1.Now(); err == nil && record.HolderIdentity == l.identity {
			err = l.write(ctx, resourcelock.LeaderElectionRecord{
				LeaseDurationSeconds: 1, AcquireTime: now, RenewTime: now, LeaderTransitions: record.LeaderTransitions,
			})
		}
		switch {
		case apierrors.IsNotFound(err):
			return nil
		case !apierrors.IsConflict(err):
			return err
		}
	}
	return nil
}

func (l *lock) write(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	next := l.lease
	next.Spec, next.ManagedFields = resourcelock.LeaderElectionRecordToLeaseSpec(&record), nil
	body, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if next.ResourceVersion == "" {
		return l.exchange(ctx, kube.Request{Method: http.MethodPost, Body: body})
	}
	return l.exchange(ctx, kube.Request{Method: http.MethodPut, Name: next.Name, Body: body})
}

// exchange sends a request on the Lease, and keeps the answer.
func (l *lock) exchange(ctx context.Context, request kube.Request) error {
	lease, err := send(ctx, l.client, l.lease.Namespace, request)
	if err == nil {
		l.lease = lease
	}
	return err
}

// send makes a request whose answer is a Lease.
func send(ctx context.Context, client *kube.Client, namespace string, request kube.Request) (coordination.Lease, error) {
	request.Resource = object.Resource{Kind: coordination.SchemeGroupVersion.WithKind("Lease"), Plural: "leases", Namespaced: true}
	request.Namespace = namespace
	return kube.Fetch[coordination.Lease](ctx, client, request)
}

// complain logs a failure once, as the elector tries again without a word. A lost race is none.
func (l *lock) complain(ctx context.Context, err error) error {
	routine := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || errors.Is(ctx.Err(), context.Canceled)
	if !routine && err.Error() != l.complaint {
		l.complaint = err.Error()
		l.log.Warn("cannot take or renew the lease", "lease", l.Describe(), "error", err)
	}
	return err
}
