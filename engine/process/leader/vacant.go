package leader

import (
	"context"
	"time"

	coordination "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"

	"windvane.dev/windvane/engine/kube"
)

// clockSlack is how far this machine's clock may be ahead of a leader's.
const clockSlack = 15 * time.Second

// Vacant reports whether an instance's Lease shows that nobody leads, and since
// when. One that is absent or cannot be read shows nothing.
func Vacant(ctx context.Context, client *kube.Client, namespace, instance string) (since time.Time, vacant bool) {
	lease, err := send(ctx, client, namespace, kube.Request{Name: LeaseName(instance)})
	if err != nil {
		return time.Time{}, false
	}
	return vacancy(lease.Spec, time.Now())
}

func vacancy(spec coordination.LeaseSpec, now time.Time) (since time.Time, vacant bool) {
	if spec.RenewTime == nil {
		return time.Time{}, false
	}
	since = spec.RenewTime.Time
	return since, ptr.Deref(spec.HolderIdentity, "") == "" || now.Sub(since) > leaseDuration+clockSlack
}
