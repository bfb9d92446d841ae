package cache

// This file notices a cluster whose etcd has been restored from a backup. The API server accepts a watch from a
// resourceVersion that it has not reached, and then stays silent. Once it has passed that version again, the watch
// delivers events that belong to another history than the store's. Either way the watch reports no error.
//
// A restore interrupts every watch, so the checks follow only interruptions, and cost a healthy cluster nothing.

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/cache/transcode"
	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
)

var errRewound = errors.New("the cluster's resourceVersion has gone backwards, as after a restore from backup")

// noteInterruption records that a watch has been refused or has ended before its time, unless the informer ended it.
func (inf *informer) noteInterruption(ctx context.Context, err error) {
	if ctx.Err() != nil || errors.Is(err, transcode.ErrInexact) {
		return
	}
	// A server that refuses the caller or sheds load is running, and needs no further request.
	if apierrors.IsForbidden(err) || apierrors.IsTooManyRequests(err) {
		return
	}
	inf.mu.Lock()
	inf.wasInterrupted = true
	inf.mu.Unlock()
	for _, sub := range inf.currentSubscribers() {
		sub.subscription.reportInterruption()
	}
}

// finishRecovery runs when a watch has ended cleanly, so that the store has every event. After an outage, that is not
// enough to trust it: a restored cluster may have passed the store's resourceVersion by now. A list at that version
// reveals every difference, and skips no event.
func (inf *informer) finishRecovery() {
	inf.mu.Lock()
	hadOutage := inf.hadOutage
	if hadOutage {
		inf.requestRelist()
	}
	inf.mu.Unlock()
	if hadOutage {
		inf.cache.retryOutages()
	} else {
		inf.setHealthy()
	}
}

// checkNotRewound runs when a watch has been accepted. If the one before was interrupted, it compares the cluster's
// resourceVersion with the newest that the store knows. If the cluster is behind, it fails and asks for a list.
func (lw *listWatch) checkNotRewound(ctx context.Context) error {
	inf := lw.informer
	inf.mu.Lock()
	needed, known := inf.wasInterrupted, inf.store.newestVersion()
	inf.mu.Unlock()
	if !needed {
		return nil
	}
	stream, err := lw.open(ctx, url.Values{"limit": {"1"}})
	if err != nil {
		return err
	}
	meta, err := stream.decoder.List(func(*object.Object) {})
	stream.close()
	if err != nil {
		return err
	}
	inf.mu.Lock()
	defer inf.mu.Unlock()
	inf.wasInterrupted = false
	if !isNewer(known, meta.ResourceVersion) {
		return nil
	}
	inf.cache.log.Warn(errRewound.Error()+"; listing again", "cluster", inf.cache.cluster, "resource", inf.resourceName())
	inf.store.rewound = true
	inf.nextStart = listLatest
	return errRewound
}

// isOutage reports whether an error can mean that the API server is down, as it is during a restore.
func isOutage(err error) bool {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status.ErrStatus.Code >= http.StatusInternalServerError
	}
	return errors.As(err, new(*kube.UnreachableError))
}

// newestVersion returns the highest resourceVersion that the watch or a write has shown.
func (s *store) newestVersion() string {
	newest := s.version
	for _, o := range s.overlays {
		if o.response != nil && isNewer(o.response.ResourceVersion, newest) {
			newest = o.response.ResourceVersion
		}
	}
	return newest
}
