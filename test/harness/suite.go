package harness

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"windvane.dev/windvane/test/build"
	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/objects"
	"windvane.dev/windvane/test/process"
)

// Suite holds the binary and the control plane that the tests of a package share. Each is created on first use.
type Suite struct {
	patience time.Duration
	binary   func() (string, error)
	cluster  func() (*controlplane.ControlPlane, error)
}

// Main runs the tests and cleans up after them. Call it from TestMain.
func (s *Suite) Main(m *testing.M) {
	if err := s.run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (s *Suite) run(m *testing.M) (err error) {
	if s.patience, err = time.ParseDuration(cmp.Or(os.Getenv("WINDVANE_PATIENCE"), "90s")); err != nil {
		return fmt.Errorf("WINDVANE_PATIENCE: %w", err)
	}
	dir, remove, err := process.TempDir("windvane-test-")
	if err != nil {
		return err
	}
	defer remove()
	ctx := context.Background()
	s.binary = sync.OnceValues(func() (string, error) { return build.Windvane(ctx, dir) })
	var shared *controlplane.ControlPlane
	s.cluster = sync.OnceValues(func() (_ *controlplane.ControlPlane, err error) {
		shared, err = startCluster(ctx, controlplane.Options{})
		return shared, err
	})
	m.Run()
	if shared != nil {
		shared.Stop()
	}
	return nil
}

// Test sets up a test on the shared control plane.
func (s *Suite) Test(t testing.TB) *Test {
	t.Helper()
	cluster, err := s.cluster()
	if err != nil {
		t.Fatal(err)
	}
	return s.newTest(t, cluster, uniqueName(t))
}

// Isolated sets up a test on a dedicated control plane, which takes several seconds to start. Use it for a test that
// restarts or breaks the API server, or runs rules across all namespaces.
func (s *Suite) Isolated(t testing.TB, options controlplane.Options) *Test {
	t.Helper()
	return s.isolated(t, options, uniqueName(t))
}

func (s *Suite) isolated(t testing.TB, options controlplane.Options, name string) *Test {
	t.Helper()
	cluster, err := startCluster(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)
	return s.newTest(t, cluster, name)
}

// Binary returns the path of the windvane binary.
func (s *Suite) Binary(t testing.TB) string {
	t.Helper()
	binary, err := s.binary()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// startCluster adds the test kinds before the controllers start, so that the
// garbage collector knows them.
func startCluster(ctx context.Context, options controlplane.Options) (*controlplane.ControlPlane, error) {
	withControllers := !options.NoControllers
	options.NoControllers = true
	cluster, err := controlplane.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	if err = addTestKinds(ctx, cluster); err == nil && withControllers {
		err = cluster.StartControllers(ctx)
	}
	if err != nil {
		cluster.Stop()
		return nil, err
	}
	return cluster, nil
}

func addTestKinds(ctx context.Context, cluster *controlplane.ControlPlane) error {
	client, err := objects.NewClient(cluster.Admin.Config, "")
	if err != nil {
		return err
	}
	const group = "test.example"
	_, err = client.Apply(ctx, objects.CRD(group, "Widget", "Namespaced")+
		objects.CRD(group, "Gadget", "Namespaced")+objects.CRD(group, "ClusterWidget", "Cluster"))
	return err
}
