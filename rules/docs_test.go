package rules_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"windvane.dev/windvane/rules"
)

var (
	yamlBlock = regexp.MustCompile("(?ms)^```yaml\n(.*?)^```$")
	isWhole   = regexp.MustCompile(`(?m)^ *kind: Rule$`)
	// A fragment begins with a key of spec.
	isFragment = regexp.MustCompile(
		`\A(#.*\n)*(watch|match|related|vars|actions|status|conditions|finalizer|` +
			`hooks|every|schedule|define|flow|pausable|suspend|formerly):|\AserviceAccount: \S`,
	)
)

func TestRulesInTheDocsLoad(t *testing.T) {
	var paths []string
	for _, pattern := range []string{"../*.md", "../*/*.md", "../docs/*/*.md", "../examples/*/*.md"} {
		found, _ := filepath.Glob(pattern)
		paths = append(paths, found...)
	}
	count := 0
	for _, path := range paths {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range yamlBlock.FindAllSubmatchIndex(page, -1) {
			text := string(page[block[2]:block[3]])
			if !isWhole.MatchString(text) {
				if !isFragment.MatchString(text) {
					continue
				}
				text = document(text)
			}
			name := fmt.Sprintf("the block at %s:%d", path, strings.Count(string(page[:block[0]]), "\n")+1)
			set := rules.Load(rules.File{Name: name, Data: []byte(text)})
			for _, err := range append(set.Errors(), set.Embedded().Errors()...) {
				t.Errorf("%v\n%s", err, err.LineText)
			}
			count += len(set.Rules)
		}
	}
	if count == 0 {
		t.Error("found no rule in the docs")
	}
}
