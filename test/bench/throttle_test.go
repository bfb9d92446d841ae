package bench

import (
	"net/http"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

func BenchmarkThrottled(b *testing.B) {
	workload(b, func() {
		l, count := newLab(b), max(size(1000), 100)
		l.seedWidgets(count)
		l.Throttle("{type: Reject}")
		widgets, e := l.observe("Widget"), l.engine(harness.Rule("site", siteRule))
		wall := seconds(func() {
			e.Launch()
			widgets.await(count, having("status.host", ""))
		})
		l.idle(e)

		refused := l.Requests().Where(func(r controlplane.Request) bool { return r.Code == http.StatusTooManyRequests })
		if len(refused) == 0 {
			b.Fatal("the priority level refused no request")
		}
		missing := 3*count - len(l.List("ConfigMap", "")) - len(l.List("Deployment", "")) - len(l.List("Service", ""))
		rows := results.section("%d parents, %d answers of 429", count, len(refused))
		rows.atMost("wall", "s", samples{wall}, noTarget)
		rows.atMost("missing children", "", samples{float64(missing)}, 0)
		rows.atMost("leases lost", "", samples{l.leasesLost()}, 0)
	})
}

// leasesLost counts the leases that are free or have been taken more than once.
func (l lab) leasesLost() (count float64) {
	leases, err := l.Cluster.Client().CoordinationV1().Leases(l.Namespace).List(l.Context(), metav1.ListOptions{})
	l.Must(err)
	if len(leases.Items) == 0 {
		l.b.Fatal("the engine has no lease")
	}
	for _, lease := range leases.Items {
		if ptr.Deref(lease.Spec.LeaseTransitions, 0) > 1 || ptr.Deref(lease.Spec.HolderIdentity, "") == "" {
			count++
		}
	}
	return count
}
