package leader

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"windvane.dev/windvane/engine/kube"
)

// LastRenewal returns when an instance's Lease was last renewed, which a live leader does every second. It is zero if
// no engine has ever been elected, or if the caller may not read the Lease.
func LastRenewal(ctx context.Context, client *kube.Client, namespace, instance string) (time.Time, error) {
	lease, err := getLease(ctx, leasesIn(client, namespace), LeaseName(instance))
	switch {
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
		return time.Time{}, nil
	case err != nil || lease.Spec.RenewTime == nil:
		return time.Time{}, err
	}
	return lease.Spec.RenewTime.Time, nil
}
