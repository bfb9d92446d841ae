package ruletest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"windvane.dev/windvane/engine/source"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
	"windvane.dev/windvane/rules/lint"
	"windvane.dev/windvane/rules/openapi"
)

// Load gives the tests in some files, and every mistake in those files and in
// the rules of their tests. A test with a mistake in it or its rules is left out.
// It reads a test's rules from the paths that it names, or else from its folder.
func Load(files ...rules.File) ([]*Test, []*rules.Error) {
	var tests []*Test
	var mistakes []*rules.Error
	l := loader{sets: map[string]*rules.Set{}, catalogs: map[string]*catalog.Catalog{}}
	for _, file := range files {
		set := l.set(file)
		mistakes = append(mistakes, set.Errors()...)
		for _, document := range set.Others {
			if !isTest(document) {
				continue
			}
			test, errs := l.test(file, document)
			if mistakes = append(mistakes, errs...); len(errs) == 0 {
				tests = append(tests, test)
			}
		}
	}
	seen := map[string]bool{}
	return tests, slices.DeleteFunc(mistakes, func(err *rules.Error) bool {
		again := seen[err.Error()]
		seen[err.Error()] = true
		return again
	})
}

// isTest errs towards yes, because a test that is skipped for a typo would seem to pass.
func isTest(document rules.Document) bool {
	apiVersion, _ := document.Value["apiVersion"].(string)
	group, _, _ := strings.Cut(apiVersion, "/")
	return document.Value["kind"] == "RuleTest" && (strings.Contains(group, "windvane") || !strings.Contains(group, ".") ||
		didYouMean(group, []string{rules.Group}, "") != "")
}

// loader holds the documents of each file, and the rules of each list of files, so that tests share them.
type loader struct {
	sets     map[string]*rules.Set
	catalogs map[string]*catalog.Catalog
}

func (l loader) set(file rules.File) *rules.Set {
	if l.sets[file.Name] == nil {
		l.sets[file.Name] = rules.Load(file)
	}
	return l.sets[file.Name]
}

func (l loader) test(file rules.File, document rules.Document) (*Test, []*rules.Error) {
	mistakes := slices.Clone(document.Errors)
	root := node{value: document.Value, in: &document, errors: &mistakes, stated: true}
	files := ruleFiles(file, root)
	if len(mistakes) > 0 {
		return nil, mistakes
	}
	subject := l.catalog(files)
	if len(subject.Errors) > 0 {
		return nil, subject.Errors
	}
	if len(subject.Rules) == 0 {
		root.get("spec").errorf("there is no rule to test").suggest("put one in the test's folder, or name its path in spec.rules")
		return nil, mistakes
	}
	test := &Test{Position: document.Position, rules: subject.Rules, clusters: map[string][]string{}}
	for _, file := range files {
		for _, other := range l.set(file).Others {
			if openapi.IsCRD(other.Value) {
				test.crds = append(test.crds, other.Value)
			}
		}
	}
	p := parser{test: test, kinds: newKinds(test)}
	p.document(root)
	test.assumed = p.kinds.assumed()
	return test, mistakes
}

// catalog checks the rules against the schemas too, as the engine does before it runs one.
func (l loader) catalog(files []rules.File) *catalog.Catalog {
	var names []string
	for _, file := range files {
		names = append(names, file.Name)
	}
	key := strings.Join(slices.Sorted(slices.Values(names)), "\x00")
	if l.catalogs[key] == nil {
		subject := catalog.Load(files...)
		subject.Errors = lint.CheckAll(subject, nil).Errors
		l.catalogs[key] = subject
	}
	return l.catalogs[key]
}

var neighbourName = regexp.MustCompile(`(?i)^[^.].*\.(yaml|yml|json)$`)

// ruleFiles gives the test's own file, and those of spec.rules or else those beside it.
func ruleFiles(own rules.File, root node) []rules.File {
	files := []rules.File{own}
	folder := filepath.Dir(own.Name)
	add := func(at node, found []rules.File, err error) {
		if err != nil {
			at.errorf("%v", err)
		}
		for _, file := range found {
			if !slices.ContainsFunc(files, func(have rules.File) bool { return sameFile(have.Name, file.Name) }) {
				files = append(files, file)
			}
		}
	}
	named := root.get("spec").get("rules")
	for _, item := range named.items() {
		path := item.text()
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		found, err := source.Read(path)
		add(item, found, err)
	}
	// A pipe has no folder.
	if info, err := os.Stat(own.Name); !named.stated && err == nil && info.Mode().IsRegular() {
		entries, err := os.ReadDir(folder)
		add(root, nil, err)
		for _, entry := range entries {
			if !entry.IsDir() && neighbourName.MatchString(entry.Name()) {
				found, err := source.Read(filepath.Join(folder, entry.Name()))
				add(root, found, err)
			}
		}
	}
	return files
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
