package e2e

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

const leaseRef = "Lease/windvane.$INSTANCE"

// replicaPair is a leader and a standby of one instance. They run as different users, so that their requests can be
// told apart.
type replicaPair struct {
	*harness.Test
	leader, standby *harness.Engine
	// second acts as the standby's user. The leader's requests go through proxy.
	second   *harness.Test
	proxy    *harness.Proxy
	endpoint *harness.Endpoint
}

// startPair starts both replicas. Their rule keeps a ConfigMap and a Secret for each Widget, and calls the endpoint
// when a Widget is added or its size changes.
func startPair(t *testing.T) replicaPair {
	h := suite.Test(t)
	p := replicaPair{Test: h, second: h.Sub(t), proxy: h.NewProxy(), endpoint: h.NewEndpoint()}
	var err error
	p.second.User, err = h.Cluster.User(h.User.Name+"-standby", controlplane.Operators)
	h.Must(err)
	p.leader, p.standby = h.NewEngine(p.rule("1")), p.second.NewEngine()
	p.leader.User, p.standby.Rules = p.proxy.User, p.leader.Rules
	p.leader.LeaderElect, p.standby.LeaderElect = true, true
	p.leader.Start()
	p.leader.AwaitState("r", "Running")
	expectStamping(h, "r", "1", 1)
	p.endpoint.AwaitCalls(2)
	p.standby.Start()
	p.standby.AwaitLog("another replica holds the lease")
	h.Settle()
	return p
}

func (p replicaPair) rule(stamp string) string {
	return stampRule("r", stamp) + fmt.Sprintf(`    - name: password
      create:
        apiVersion: v1
        kind: Secret
        metadata: {name: "${object.metadata.name}"}
        stringData: {value: "${random(20)}"}
    - name: size
      http: {method: PUT, url: "%s/size", json: "${object.spec.size}"}
  hooks:
    added:
      - name: added
        http: {method: POST, url: "%[1]s/added"}
`, p.endpoint.URL)
}

func (p replicaPair) awaitTakeover() {
	p.AwaitAtLeast("the standby to lead", 1, func() int { return int(p.standby.Metrics().Sum("windvane_leader")) })
}

func (p replicaPair) expectCalls(t *testing.T, want int) {
	t.Helper()
	p.endpoint.AwaitCalls(want)
	p.second.Settle()
	if calls := p.endpoint.Calls(); len(calls) != want {
		t.Errorf("want %d calls, got %v", want, calls)
	}
}

func TestLeaderHandsOverToAWarmStandby(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*harness.Engine){
		"SIGTERM": (*harness.Engine).Stop,
		"kill":    (*harness.Engine).Kill,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startPair(t)
			// The standby must not act on these events, neither now nor when it becomes the leader.
			p.Widget("b", "spec: {size: 1}")
			p.leader.Load(p.rule("2"))
			awaitStamp(p.Test, "r", "2")
			p.expectCalls(t, 4)
			got := p.standby.Metrics().Sum("windvane_leader")
			if got != 0 || p.leader.Metrics().Sum("windvane_leader") != 1 {
				t.Errorf("the standby's gauge is %v", got)
			}
			if len(p.second.Requests().Open().Resource("widgets")) == 0 {
				t.Errorf("the standby watches no Widgets: %v", p.second.Requests())
			}

			holder := p.Field(leaseRef, "spec.holderIdentity")
			requests := p.second.During(func() {
				end(p.leader)
				if released := p.Field(leaseRef, "spec.holderIdentity") != holder; released != (name == "SIGTERM") {
					t.Errorf("released is %v", released)
				}
				p.awaitTakeover()
			})
			if reads := requests.Resource("widgets", "configmaps"); len(reads) > 0 {
				t.Errorf("its caches were cold: %v", reads)
			}
			if writes := p.second.Requests().Writes(); len(writes) > 0 {
				t.Errorf("the standby wrote: %v", writes)
			}
			expectStamping(p.Test, "r", "2", 2)
			p.expectCalls(t, 5)
		})
	}
}

func TestLeaderFinishesItsPassesOnSIGTERM(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	answer := p.endpoint.Hold()
	p.Widget("a", "spec: {size: 2}")
	p.endpoint.AwaitCalls(3)
	holder := p.Field(leaseRef, "spec.holderIdentity")
	p.leader.Process().Signal(syscall.SIGTERM)
	for range 2 {
		renewed := p.Field(leaseRef, "spec.renewTime")
		p.Eventually("a renewal", func() error {
			if p.Field(leaseRef, "spec.renewTime") == renewed {
				return fmt.Errorf("it is still %s", renewed)
			}
			return nil
		})
	}
	p.Expect(leaseRef, fmt.Sprintf("spec: {holderIdentity: %q}", holder))

	answer()
	p.awaitTakeover()
	if code := p.leader.Process().ExitCode(); code != 0 {
		t.Errorf("the exit status is %d", code)
	}
	// The receipt was stored, so the next leader sends nothing.
	p.expectCalls(t, 3)
}

func TestLeaderThatCannotRenewStopsBeforeAnotherLeads(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	p.proxy.Inject(harness.On("", "/leases", harness.Stall))
	size := 1
	p.Eventually("the standby to lead", func() error {
		size++
		p.Widget("a", fmt.Sprintf("spec: {size: %d}", size))
		if p.standby.Metrics().Sum("windvane_leader") == 0 {
			return errors.New("it does not")
		}
		return nil
	})
	p.leader.AwaitLog("lost the lease")
	if code := p.leader.Process().ExitCode(); code != 1 {
		t.Errorf("the exit status is %d", code)
	}
	expectStamping(p.Test, "r", "1", 0)
	taken := p.second.Requests().Resource("leases").Verb("update")[0].Time
	late := p.Requests().Writes().Where(func(r controlplane.Request) bool { return r.Time.After(taken) })
	if len(late) > 0 {
		t.Errorf("the old leader wrote after %s: %v", taken, late)
	}
}

func TestLeaderWhoseLeaseIsTakenDropsItsPasses(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	p.standby.Stop()
	p.endpoint.Stall()
	p.Widget("a", "spec: {size: 2}")
	p.endpoint.AwaitCalls(3)
	p.NoWrites(func() {
		p.Patch(leaseRef, "spec: {holderIdentity: another}")
		p.leader.AwaitLog("lost the lease", "another")
	})
	if code := p.leader.Process().ExitCode(); code != 1 {
		t.Errorf("the exit status is %d", code)
	}
	p.Expect(leaseRef, "spec: {holderIdentity: another}")
}

func TestLeaderKeepsLeadingWhenItsLeaseIsDeleted(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	holder := p.Field(leaseRef, "spec.holderIdentity")
	p.Delete(leaseRef)
	p.Await(leaseRef, fmt.Sprintf("spec: {holderIdentity: %q}", holder))
	expectStamping(p.Test, "r", "1", 2)
	if writes := p.second.Requests().Writes(); len(writes) > 0 {
		t.Errorf("the standby wrote: %v", writes)
	}
}

func TestStatusSaysWhenNobodyLeads(t *testing.T) {
	t.Parallel()
	p := startPair(t)
	status := func() harness.Result { return p.Windvane("status", "-n", "$NS", "--instance", "$INSTANCE").OK() }
	if result := status(); result.Stderr != "" || !strings.Contains(result.Stdout, "Running") {
		t.Errorf("with a leader: %v", result)
	}
	p.standby.Stop()
	p.leader.Stop()
	status().Prints("No engine has held the lease")
}
