package leader

import (
	"context"
	"time"

	coordination "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"

	"windvane.dev/windvane/engine/kube"
)

// clockSkew is how far this machine's clock may be ahead of the leader's.
const clockSkew = 15 * time.Second

// Vacant reports whether an instance's Lease shows that it has no leader, and since when. It reports false if the
// Lease does not exist or cannot be read.
func Vacant(ctx context.Context, client *kube.Client, namespace, instance string) (since time.Time, vacant bool) {
	lease, _ := getLease(ctx, leasesIn(client, namespace), LeaseName(instance)) // A failure leaves no renew time.
	return vacancy(lease.Spec, time.Now())
}

func vacancy(spec coordination.LeaseSpec, now time.Time) (since time.Time, vacant bool) {
	if spec.RenewTime == nil {
		return time.Time{}, false
	}
	since = spec.RenewTime.Time
	return since, ptr.Deref(spec.HolderIdentity, "") == "" || now.Sub(since) > leaseDuration+clockSkew
}
