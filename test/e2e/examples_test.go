package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"windvane.dev/windvane/test/build"
	"windvane.dev/windvane/test/controlplane"
)

// exampleFolders lists the examples, and last the RuleTest that checks the fake cluster against a real API server.
func exampleFolders(t *testing.T) (root string, folders []string) {
	t.Helper()
	root, err := build.Root()
	if err != nil {
		t.Fatal(err)
	}
	entries, err := os.ReadDir(filepath.Join(root, "examples"))
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, filepath.Join(root, "examples", entry.Name()))
		}
	}
	return root, append(folders, filepath.Join(root, "engine/ruletest/testdata/server"))
}

func TestExamplesInMemory(t *testing.T) {
	t.Parallel()
	root, folders := exampleFolders(t)
	if check := suite.Offline(t, root, "check", "examples").OK(); check.Stderr != "" {
		t.Errorf("check has remarks: %v", check)
	}
	result := suite.Offline(t, root, append([]string{"test"}, folders...)...).OK()
	index, err := os.ReadFile(filepath.Join(root, "examples/README.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders[:len(folders)-1] {
		name := filepath.Base(folder)
		result.Prints("ok    " + name + " ")
		if !strings.Contains(string(index), "]("+name+")") {
			t.Errorf("examples/README.md does not list %s", name)
		}
	}
}

// Each engine has only the permissions that `windvane rbac` generates for its example.
func TestExamplesLive(t *testing.T) {
	t.Parallel()
	hub := suite.Isolated(t, controlplane.Options{})
	spoke := hub.Remote()
	_, folders := exampleFolders(t)
	for _, folder := range folders {
		name := filepath.Base(folder)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hub.Sub(t).Windvane("test", folder, "--live", "--rbac", "--remote", "spoke="+spoke.User.Kubeconfig).OK().
				Prints("ok    " + name + " ")
			if name == "manifest-work" && len(spoke.Sub(t).Requests().Writes().Resource("configmaps")) == 0 {
				t.Error("nothing was written to the second cluster")
			}
		})
	}
}
