package harness

import "testing"

// Neighbour sets up another test on this test's control plane. The name is
// that of its namespace, instance and user.
func (h *Test) Neighbour(t testing.TB, name string) *Test {
	t.Helper()
	return h.suite.newTest(t, h.Cluster, name)
}
