package leader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	coordination "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"windvane.dev/windvane/engine/kube"
)

// lock is the resourcelock.Interface through which the elector reads and writes the Lease. It differs from
// client-go's LeaseLock in two ways: it ends the leader term itself when a renewal is overdue, and it does not treat
// a deleted Lease as free. Only one goroutine uses it at a time.
type lock struct {
	leases   dynamic.ResourceInterface
	log      *slog.Logger
	identity string
	// lease is the Lease as it was last read or written. It has no resourceVersion while the Lease does not exist.
	lease coordination.Lease
	notes Notes
	// inherited is the text of the checkpoint as the Lease last showed it before the term.
	inherited string

	// lose ends the leader term, and expiry calls it when a renewal is overdue.
	lose   context.CancelCauseFunc
	expiry *time.Timer
	// attempted means that a write was sent, and acquired means that one succeeded.
	attempted, acquired bool
	// lastLogged is the text of the last failure that was logged.
	lastLogged string
}

func newLock(
	config *rest.Config, namespace, instance string, log *slog.Logger, notes Notes,
	lose context.CancelCauseFunc,
) (*lock, error) {
	config = rest.CopyConfig(config)
	config.Timeout = requestTimeout
	// A client of its own has its own connection, so renewals never queue behind the engine's requests.
	client, err := kube.New(config)
	if err != nil {
		return nil, err
	}
	l := &lock{
		leases: leasesIn(client, namespace), log: log, identity: newIdentity(), lease: newLease(namespace, instance),
		notes: notes, lose: lose,
	}
	l.expiry = time.AfterFunc(renewDeadline, func() { lose(fmt.Errorf("it could not be renewed for %s", renewDeadline)) })
	l.expiry.Stop()
	return l, nil
}

func newLease(namespace, instance string) coordination.Lease {
	return coordination.Lease{
		TypeMeta: metav1.TypeMeta{APIVersion: coordination.SchemeGroupVersion.String(), Kind: "Lease"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace,
			Name:      LeaseName(instance),
			Labels:    map[string]string{"app.kubernetes.io/managed-by": "windvane"},
		},
	}
}

func (l *lock) Identity() string { return l.identity }

func (l *lock) Describe() string { return l.lease.Namespace + "/" + l.lease.Name }

func (l *lock) RecordEvent(string) {}

func (l *lock) record() *resourcelock.LeaderElectionRecord {
	return resourcelock.LeaseSpecToLeaderElectionRecord(&l.lease.Spec)
}

// Get returns the election record, and bytes that change whenever the record does. If the Lease was deleted, it
// returns the last known record, because that holder may still be working.
func (l *lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	before := l.record().HolderIdentity
	err := l.read(ctx)
	if apierrors.IsNotFound(err) {
		l.lease.ResourceVersion, l.lease.UID = "", ""
	} else if err != nil {
		return nil, nil, l.logFailure(ctx, err)
	}
	switch holder := l.record().HolderIdentity; {
	case l.acquired && holder != l.identity:
		err := fmt.Errorf("its holder is now %q", holder)
		l.lose(err)
		return nil, nil, err
	case holder != before && holder != "" && holder != l.identity:
		logStandby(l.log, l.Describe(), holder)
	}
	raw, err := json.Marshal(l.lease.Spec)
	return l.record(), raw, err
}

func (l *lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.Update(ctx, record)
}

// Update acquires or renews the Lease, on condition that it has not changed since it was last read or written.
func (l *lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	sent := time.Now()
	l.attempted = true
	if err := l.write(ctx, record); err != nil {
		return l.logFailure(ctx, err)
	}
	if !l.acquired {
		l.notes.Checkpoint.Load(l.inherited)
	}
	l.acquired = true
	l.lastLogged = ""
	l.expiry.Reset(renewDeadline - time.Since(sent))
	return nil
}

// release frees the Lease if this replica holds it. It reads the Lease first, because a cancelled write may have
// been applied.
func (l *lock) release(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for l.attempted {
		err := l.read(ctx)
		if record := l.record(); err == nil && record.HolderIdentity == l.identity {
			now := metav1.Now()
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
	next.Spec = resourcelock.LeaderElectionRecordToLeaseSpec(&record)
	next.ManagedFields = nil
	text, stored := l.inherited, func() {}
	if l.acquired {
		text, stored = l.notes.Checkpoint.Text()
	}
	setCheckpoint(&next, text)
	setResuming(&next, l.notes.Resuming())
	err := l.remember(kube.Save(ctx, l.leases, &next))
	if err == nil {
		stored()
	}
	return err
}

func (l *lock) read(ctx context.Context) error {
	err := l.remember(getLease(ctx, l.leases, l.lease.Name))
	if err == nil && !l.acquired {
		l.inherited = checkpointOf(l.lease)
	}
	return err
}

// remember keeps the Lease that a successful request returned.
func (l *lock) remember(lease coordination.Lease, err error) error {
	if err == nil {
		l.lease = lease
	}
	return err
}

func leasesIn(client *kube.Client, namespace string) dynamic.ResourceInterface {
	return client.Dynamic().Resource(coordination.SchemeGroupVersion.WithResource("leases")).Namespace(namespace)
}

func getLease(ctx context.Context, leases dynamic.ResourceInterface, name string) (coordination.Lease, error) {
	return kube.FromUnstructured[coordination.Lease](leases.Get(ctx, name, metav1.GetOptions{}))
}

// logFailure logs a failure unless it is the same as the last one, because the elector retries silently. Losing a
// race to another replica is not a failure.
func (l *lock) logFailure(ctx context.Context, err error) error {
	routine := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || errors.Is(ctx.Err(), context.Canceled)
	if !routine && err.Error() != l.lastLogged {
		l.lastLogged = err.Error()
		l.log.Warn("cannot take or renew the lease", "lease", l.Describe(), "error", err)
	}
	return err
}
