package e2e

import (
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"windvane.dev/windvane/test/build"
)

func TestGuaranteesNameTestsThatExist(t *testing.T) {
	t.Parallel()
	root, err := build.Root()
	if err != nil {
		t.Fatal(err)
	}
	checkout := os.DirFS(root)
	read := func(name string) string {
		text, err := fs.ReadFile(checkout, name)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	// sources holds, for each test, the text of its file.
	sources, declaration := map[string]string{}, regexp.MustCompile(`(?m)^func (Test\w+)\(`)
	for _, pattern := range []string{"test/e2e", "engine", "engine/*", "engine/*/*"} {
		files, _ := fs.Glob(checkout, pattern+"/*_test.go") // The patterns are valid.
		for _, file := range files {
			text := read(file)
			for _, match := range declaration.FindAllStringSubmatch(text, -1) {
				sources[match[1]] = text
			}
		}
	}

	promises := regexp.MustCompile(`(?m)^## \d+\. `).Split(read("docs/explanation/guarantees.md"), -1)[1:]
	if len(promises) != 10 {
		t.Errorf("docs/explanation/guarantees.md has %d promises, want 10", len(promises))
	}
	mention := regexp.MustCompile("`(Test\\w+)(?:/(\\w+))?`")
	for i, promise := range promises {
		mentions := mention.FindAllStringSubmatch(promise, -1)
		if len(mentions) == 0 {
			t.Errorf("promise %d names no test", i+1)
		}
		for _, match := range mentions {
			source, exists := sources[match[1]]
			if !exists || match[2] != "" && !strings.Contains(source, strconv.Quote(match[2])) {
				t.Errorf("promise %d names %s, which does not exist", i+1, match[0])
			}
		}
	}
}
