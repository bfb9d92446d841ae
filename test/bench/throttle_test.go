package bench

import (
	"net/http"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

// BenchmarkThrottled runs under a priority level that refuses what it cannot serve at once. The baseline, if any, is
// the release that -previous names.
func BenchmarkThrottled(b *testing.B) {
	workload(b, func() {
		count := max(size(1000), 100)
		ours := runThrottled(newLab(b), count, "")
		rows := results.section("%d parents under a tight priority level", count)
		if *previous == "" {
			rows.atMost("answers of 429", "", ours.refused, noTarget)
			rows.atMost("wall", "s", ours.wall, noTarget)
		} else {
			theirs := runThrottled(newLab(b), count, *previous)
			rows.versus("answers of 429", "", ours.refused, "previous release", theirs.refused, 1)
			rows.versus("wall", "s", ours.wall, "previous release", theirs.wall, noTarget)
		}
		rows.atMost("missing children", "", ours.missing, 0)
		rows.atMost("leases lost", "", ours.leasesLost, 0)
	})
}

type throttledRun struct{ wall, refused, missing, leasesLost samples }

// runThrottled measures a binary, or the suite's if that is empty. It stops the control plane afterwards.
func runThrottled(l lab, count int, binary string) (run throttledRun) {
	defer l.Cluster.Stop()
	l.seedWidgets(count)
	l.Throttle("{type: Reject}")
	widgets, e := l.observe("Widget"), l.engine(harness.Rule("site", siteRule))
	defer widgets.Stop()
	defer e.Kill()
	e.Binary = binary
	run.wall.add(seconds(func() {
		e.Launch()
		widgets.await(count, having("status.host", ""))
	}))
	l.idle(e)

	refused := l.Requests().Where(func(r controlplane.Request) bool { return r.Code == http.StatusTooManyRequests })
	if len(refused) == 0 {
		l.b.Fatal("the priority level refused no request")
	}
	run.refused.count(len(refused))
	run.missing.count(3*count - len(l.List("ConfigMap", "")) - len(l.List("Deployment", "")) - len(l.List("Service", "")))
	run.leasesLost.add(l.leasesLost())
	return run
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
