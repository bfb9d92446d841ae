package harness

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"windvane.dev/windvane/test/build"
	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/objects"
)

// Workspace is the part of a [Test] that does not read or write Kubernetes objects: the test's names, its files and
// the commands that it runs.
type Workspace struct {
	// Namespace, Instance and Group are unique to the test. They replace $NS, $INSTANCE and $GROUP.
	Namespace, Instance, Group string
	// User is bound to cluster-admin. Engines and commands run as this user, and [Test.Requests] returns its requests.
	// A test may replace it with another identity.
	User controlplane.Identity
	// Cluster is the control plane.
	Cluster *controlplane.ControlPlane
	// Dir is a temporary directory, and the working directory of commands.
	Dir string

	t     testing.TB
	suite *Suite
	// justRead is the set of objects that the test has read since it last waited for something or ran a command.
	// Comparing one of them with the live object would prove nothing.
	justRead *sync.Map
}

// Context returns a context that is cancelled when the test ends.
func (h *Workspace) Context() context.Context { return h.t.Context() }

// Must fails the test immediately if err is not nil.
func (h *Workspace) Must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

// Expand replaces $NS, $INSTANCE, $GROUP and $USERNAME in text. The other methods expand their text arguments
// themselves.
func (h *Workspace) Expand(text string) string {
	return strings.NewReplacer(
		"$NS", h.Namespace,
		"$INSTANCE", h.Instance,
		"$GROUP", h.Group,
		"$USERNAME", h.User.Name,
	).Replace(text)
}

// WriteFile atomically writes a file, and returns its path. A relative name is resolved against Dir.
func (h *Workspace) WriteFile(name, text string) string {
	h.t.Helper()
	path := name
	if !filepath.IsAbs(path) {
		path = filepath.Join(h.Dir, name)
	}
	temporary := filepath.Join(h.Dir, ".draft")
	h.Must(os.MkdirAll(filepath.Dir(path), 0o750))
	h.Must(os.WriteFile(temporary, []byte(h.Expand(text)), 0o600))
	h.Must(os.Rename(temporary, path))
	return path
}

// Path returns the absolute path of a file of the checkout: "charts/windvane".
func (h *Workspace) Path(name string) string {
	h.t.Helper()
	root, err := build.Root()
	h.Must(err)
	return filepath.Join(root, name)
}

// ReadFile returns the contents of a file. A relative name is resolved against the root of the repository.
func (h *Workspace) ReadFile(name string) string {
	h.t.Helper()
	if !filepath.IsAbs(name) {
		name = h.Path(name)
	}
	text, err := os.ReadFile(name)
	h.Must(err)
	return string(text)
}

func (h *Workspace) parse(text string) objects.Object {
	h.t.Helper()
	parsed, err := objects.Parse(h.Expand(text))
	if err != nil || len(parsed) != 1 {
		h.t.Fatalf("want one YAML map, got %d (%v) in:\n%s", len(parsed), err, text)
	}
	return parsed[0]
}
