package leader

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	coordination "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestVacancy(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		holder string
		age    time.Duration
		vacant bool
	}{
		{"a", time.Second, false},
		{"a", -time.Minute, false},
		{"a", leaseDuration + time.Second, false},
		{"a", time.Minute, true},
		{"", time.Second, true},
	} {
		renewed := metav1.NewMicroTime(now.Add(-c.age))
		since, vacant := vacancy(coordination.LeaseSpec{HolderIdentity: &c.holder, RenewTime: &renewed}, now)
		if vacant != c.vacant || !since.Equal(renewed.Time) {
			t.Errorf("%+v returns %v since %s", c, vacant, since)
		}
	}
	if _, vacant := vacancy(coordination.LeaseSpec{}, now); vacant {
		t.Error("a Lease that was never held is reported as vacant")
	}
}

func TestDiedHere(t *testing.T) {
	ended := exec.Command(os.Args[0], "-test.run=^$")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	here := func(pid int) string { return fmt.Sprintf("%s%d_x", hostPrefix(), pid) }
	for identity, want := range map[string]bool{
		here(ended.Process.Pid): true,
		newIdentity():           true,
		here(os.Getppid()):      false,
		here(0):                 false,
		"other-" + here(1):      false,
	} {
		if got := diedHere(identity); got != want {
			t.Errorf("diedHere(%q) = %v", identity, got)
		}
	}
}
