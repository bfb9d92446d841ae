package leader

import (
	"context"
	"time"

	coordination "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// resumingAnnotation is on the Lease while its holder is resuming. Its value is that holder, so it means nothing if a
// leader of an earlier version has left it in place.
const resumingAnnotation = "windvane.dev/resuming"

// Renewal is what the last renewal of a Lease says about the leader.
type Renewal struct {
	// Time is when it was made. A live leader makes one every second.
	Time time.Time
	// Resuming is true if the published status may still be that of the leader before.
	Resuming bool
}

// LastRenewal returns the last renewal of an instance's Lease. It is zero if no engine has ever been elected, or if the
// caller may not read the Lease.
func LastRenewal(ctx context.Context, client *kube.Client, namespace, instance string) (Renewal, error) {
	lease, err := getLease(ctx, leasesIn(client, namespace), LeaseName(instance))
	switch {
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
		return Renewal{}, nil
	case err != nil || lease.Spec.RenewTime == nil:
		return Renewal{}, err
	}
	holder := ptr.Deref(lease.Spec.HolderIdentity, "")
	resuming := holder != "" && lease.Annotations[resumingAnnotation] == holder
	return Renewal{Time: lease.Spec.RenewTime.Time, Resuming: resuming}, nil
}

// setResuming records on a Lease, whose spec is final, whether its holder is resuming.
func setResuming(lease *coordination.Lease, resuming bool) {
	delete(lease.Annotations, resumingAnnotation)
	if holder := ptr.Deref(lease.Spec.HolderIdentity, ""); resuming && holder != "" {
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, resumingAnnotation, holder)
	}
}
