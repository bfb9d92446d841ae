package ruletest

import (
	"path/filepath"
	"testing"

	"windvane.dev/windvane/engine/source"
)

const (
	examplesFolder = "../../examples"
	serverFolder   = "testdata/server"
	upgradeFolder  = "testdata/upgrade"
)

func load(t testing.TB, path string) []*Test {
	t.Helper()
	files, err := source.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	tests, errs := Load(files...)
	for _, err := range errs {
		t.Error(err)
	}
	if len(tests) == 0 {
		t.Fatalf("%s holds no test that loads", path)
	}
	return tests
}

func exampleFolders(t testing.TB) []string {
	t.Helper()
	folders, err := filepath.Glob(filepath.Join(examplesFolder, "*", "test.yaml"))
	if err != nil || len(folders) == 0 {
		t.Fatalf("found no example: %v", err)
	}
	for i, file := range folders {
		folders[i] = filepath.Dir(file)
	}
	return folders
}

func TestExamplesPass(t *testing.T) {
	for _, folder := range append(exampleFolders(t), serverFolder, upgradeFolder) {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			for _, test := range load(t, folder) {
				if result := test.Run(t.Context()); !result.Passed {
					t.Error("\n" + result.Details())
				}
			}
		})
	}
}
