package leader

import (
	"testing"

	coordination "k8s.io/api/coordination/v1"
)

func TestACheckpointIsValidOnlyWhereItWasLeft(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*coordination.Lease)
		want   string
	}{
		"the same Lease":             {func(*coordination.Lease) {}, "text"},
		"a restored copy":            {func(l *coordination.Lease) { l.UID = "other" }, ""},
		"a leader that left it idle": {func(l *coordination.Lease) { l.Spec.LeaseTransitions = new(int32(1)) }, ""},
	} {
		lease := newLease("ns", "i")
		lease.UID = "first"
		setCheckpoint(&lease, "text")
		c.change(&lease)
		if got := checkpointOf(lease); got != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
