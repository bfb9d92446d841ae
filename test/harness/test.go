package harness

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/rand"

	"windvane.dev/windvane/test/build"
	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/objects"
)

const groupSuffix = ".e2e.example"

// Test is one test's share of a control plane.
type Test struct {
	// Namespace, Instance and Group are this test's own: $NS, $INSTANCE and $GROUP.
	Namespace, Instance, Group string
	// User has cluster-admin's permissions. Engines and commands run as it, and its
	// requests are the ones counted. A test may put another identity here.
	User controlplane.Identity
	// Cluster is the control plane.
	Cluster *controlplane.ControlPlane
	// Client acts as the admin. It returns errors, and does not expand $NS.
	Client *objects.Client
	// Dir is a scratch folder, and the working directory of commands.
	Dir string

	t       testing.TB
	suite   *Suite
	engines *[]*Engine
}

func uniqueName(t testing.TB) string {
	name := regexp.MustCompile(`[^a-z0-9]`).ReplaceAllString(strings.ToLower(t.Name()), "")
	name = strings.TrimPrefix(name, "test")
	return "t" + name[:min(len(name), 16)] + "-" + rand.String(5)
}

func (s *Suite) newTest(t testing.TB, cluster *controlplane.ControlPlane, name string) *Test {
	t.Helper()
	h := &Test{
		Namespace: name, Instance: name, Group: name + groupSuffix,
		Cluster: cluster, Dir: t.TempDir(), t: t, suite: s, engines: new([]*Engine),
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

// Sub returns the same set-up for use in a subtest.
func (h *Test) Sub(t testing.TB) *Test {
	sub := *h
	sub.t = t
	return &sub
}

// Remote starts a second control plane, with a namespace of the same name.
func (h *Test) Remote() *Test {
	h.t.Helper()
	remote := h.suite.isolated(h.t, controlplane.Options{}, h.Namespace)
	remote.engines = h.engines
	return remote
}

// Context ends with the test.
func (h *Test) Context() context.Context { return h.t.Context() }

// Must ends the test on an error.
func (h *Test) Must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// Expand replaces $NS, $INSTANCE, $GROUP and $USERNAME. Methods that take text do so themselves.
func (h *Test) Expand(text string) string {
	return strings.NewReplacer("$NS", h.Namespace, "$INSTANCE", h.Instance, "$GROUP", h.Group, "$USERNAME", h.User.Name).Replace(text)
}

// NewNamespace makes the namespace $NS-suffix, with labels such as "team: a", and returns its name.
func (h *Test) NewNamespace(suffix string, labels ...string) string {
	h.t.Helper()
	name := h.Namespace + "-" + suffix
	h.createNamespace(name, "{"+strings.Join(labels, ", ")+"}")
	return name
}

// createNamespace adds the default ServiceAccount, so that Pods are admitted at once.
func (h *Test) createNamespace(name, labels string) {
	h.t.Helper()
	h.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: " + name + ", labels: " + labels + "}}")
	h.Apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: " + name + "}}")
}

// WriteFile replaces a file under Dir in one step, and returns its path.
func (h *Test) WriteFile(name, text string) string {
	h.t.Helper()
	path := name
	if !filepath.IsAbs(path) {
		path = filepath.Join(h.Dir, name)
	}
	draft := filepath.Join(h.Dir, ".draft")
	h.Must(os.MkdirAll(filepath.Dir(path), 0o750))
	h.Must(os.WriteFile(draft, []byte(h.Expand(text)), 0o600))
	h.Must(os.Rename(draft, path))
	return path
}

// Path returns the absolute path of a file of the checkout: "charts/windvane".
func (h *Test) Path(name string) string {
	h.t.Helper()
	root, err := build.Root()
	h.Must(err)
	return filepath.Join(root, name)
}

// ReadFile returns a file of the checkout, "examples/webapp/rule.yaml", or one with an absolute path.
func (h *Test) ReadFile(name string) string {
	h.t.Helper()
	if !filepath.IsAbs(name) {
		name = h.Path(name)
	}
	text, err := os.ReadFile(name)
	h.Must(err)
	return string(text)
}
