package harness

import (
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/objects"
)

const groupSuffix = ".e2e.example"

// Test is one test's view of a control plane, which it may share with other tests.
type Test struct {
	Workspace
	// Client acts as the admin. Unlike the methods of Test, it returns errors and does not expand $NS.
	Client *objects.Client

	// patience is the timeout of each wait.
	patience time.Duration
	engines  *[]*Engine
	// heldCalls counts the HTTP requests that the test's endpoints are blocking.
	heldCalls *atomic.Int64
}

func uniqueName(t testing.TB) string {
	name := regexp.MustCompile(`[^a-z0-9]`).ReplaceAllString(strings.ToLower(t.Name()), "")
	name = strings.TrimPrefix(name, "test")
	return "t" + name[:min(len(name), 16)] + "-" + rand.String(5)
}

func (s *Suite) newTest(t testing.TB, cluster *controlplane.ControlPlane, name string) *Test {
	t.Helper()
	h := &Test{
		Workspace: Workspace{
			Namespace: name,
			Instance:  name,
			Group:     name + groupSuffix,
			Cluster:   cluster,
			Dir:       t.TempDir(),
			t:         t,
			suite:     s,
			justRead:  new(sync.Map),
		},
		patience:  s.patience,
		engines:   new([]*Engine),
		heldCalls: new(atomic.Int64),
	}
	var err error
	h.User, err = cluster.User(name, controlplane.Operators)
	h.Must(err)
	h.Client, err = objects.NewClient(cluster.Admin.Config, name)
	h.Must(err)
	h.Client.HideGroup = func(group string) bool { return strings.HasSuffix(group, groupSuffix) && group != h.Group }
	h.createNamespace(name, "{}")
	return h
}

// Sub returns a copy of the test that reports its failures to the subtest t.
func (h *Test) Sub(t testing.TB) *Test {
	sub := *h
	sub.t = t
	return &sub
}

// Allowing returns the same set-up with a longer timeout, for a wait that is known to take up to extra.
func (h *Test) Allowing(extra time.Duration) *Test {
	patient := *h
	patient.patience += extra
	return &patient
}

// Remote starts a second control plane, with a namespace of the same name.
func (h *Test) Remote() *Test {
	h.t.Helper()
	remote := h.suite.isolated(h.t, controlplane.Options{}, h.Namespace)
	remote.engines = h.engines
	remote.heldCalls = h.heldCalls
	return remote
}

// NewNamespace makes the namespace $NS-suffix, with labels such as "team: a", and returns its name.
func (h *Test) NewNamespace(suffix string, labels ...string) string {
	h.t.Helper()
	name := h.Namespace + "-" + suffix
	h.createNamespace(name, "{"+strings.Join(labels, ", ")+"}")
	return name
}

// createNamespace also creates the default ServiceAccount, because admission rejects Pods until it exists.
func (h *Test) createNamespace(name, labels string) {
	h.t.Helper()
	h.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: " + name + ", labels: " + labels + "}}")
	h.Apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: " + name + "}}")
}

// Neighbour sets up a second test on the same control plane. Its namespace, instance and user are all called name.
func (h *Test) Neighbour(t testing.TB, name string) *Test {
	t.Helper()
	return h.suite.newTest(t, h.Cluster, name)
}
