package rules_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Each paragraph of a file in testdata/errors is a case: a title, the keys of
// a spec with a caret at each error, and a line "=> text" for each of those.
// A case with no caret must load.
func TestErrors(t *testing.T) {
	paths, err := filepath.Glob("testdata/errors/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no cases: %v", err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for paragraph := range strings.SplitSeq(strings.TrimSpace(string(data)), "\n\n") {
			title, rest, _ := strings.Cut(paragraph, "\n")
			parts := strings.Split(rest, "\n=> ")
			t.Run(strings.TrimSuffix(filepath.Base(path), ".txt")+"/"+strings.TrimPrefix(title, "# "), func(t *testing.T) {
				text := document(parts[0])
				expectErrors(t, text, loadErrors, parts[1:]...)
				if loaded := len(load(strings.ReplaceAll(text, caret, "")).Rules) == 1; loaded != (len(parts) == 1) {
					t.Errorf("the rule loaded: %t", loaded)
				}
			})
		}
	}
}

func TestARuleWithEmptyMetadata(t *testing.T) {
	for metadata, want := range map[string]string{
		"metadata:\n":             "metadata is empty … write name below it",
		"metadata:\nname: test\n": "metadata is empty … indent name further than metadata",
	} {
		expectErrors(t, strings.Replace(document(""), "metadata:\n  name: test\n", caret+metadata, 1), loadErrors, want)
	}
}
