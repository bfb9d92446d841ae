package e2e

import (
	"path/filepath"
	"testing"

	"windvane.dev/windvane/test/controlplane"
)

// Each folder of testdata/jobs does, as a rule, what an example of another tool does. Its first lines say which.
func TestJobsOfOtherTools(t *testing.T) {
	t.Parallel()
	folders, err := filepath.Glob("testdata/jobs/*")
	if err != nil || len(folders) == 0 {
		t.Fatalf("found no jobs: %v", err)
	}
	cluster := suite.Isolated(t, controlplane.Options{})
	for _, folder := range folders {
		name := filepath.Base(folder)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path, err := filepath.Abs(folder)
			if err != nil {
				t.Fatal(err)
			}
			suite.Offline(t, path, "test", ".").OK().Prints("ok    " + name + " ")
			cluster.Sub(t).Windvane("test", path, "--live", "--rbac").OK().Prints("ok    " + name + " ")
		})
	}
}
