package ruletest

import (
	"slices"
	"strings"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
	"windvane.dev/windvane/rules/lint"
	"windvane.dev/windvane/rules/openapi"
)

// Load gives the tests in some files, and every mistake in those files and in
// the rules of their tests. A test with a mistake in it or its rules is left out.
// It reads a test's rules from the paths that it names, or else from its folder.
func Load(files ...rules.File) (tests []*Test, mistakes []*rules.Error) {
	l := newLoader(files)
	// The engine checks a rule against the schemas before it runs it.
	l.vet = func(subject *catalog.Catalog) []*rules.Error { return lint.CheckAll(subject, nil).Errors }
	for _, file := range files {
		set := rules.Load(file)
		found, errs := l.tests(set.Others)
		tests, mistakes = append(tests, found...), slices.Concat(mistakes, set.Errors(), errs)
	}
	return tests, distinct(mistakes)
}

// Check adds to the catalog of some files the mistakes of their tests, and counts the tests that have none.
// Unlike Load it holds no rule against schemas, of which the caller may have better ones.
func Check(files []rules.File, found *catalog.Catalog) int {
	tests, mistakes := newLoader(files).tests(found.Others)
	found.Errors = distinct(slices.Concat(found.Errors, mistakes))
	return len(tests)
}

func distinct(mistakes []*rules.Error) []*rules.Error {
	seen := map[string]bool{}
	return slices.DeleteFunc(mistakes, func(err *rules.Error) bool {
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

// loader holds what tests share: their files, and the rules of each list of files.
type loader struct {
	*library
	// vet gives the mistakes that keep rules from being tested.
	vet      func(*catalog.Catalog) []*rules.Error
	catalogs map[string]*catalog.Catalog
}

func newLoader(given []rules.File) loader {
	return loader{
		library: newLibrary(given), catalogs: map[string]*catalog.Catalog{},
		vet: func(subject *catalog.Catalog) []*rules.Error { return subject.Errors },
	}
}

// tests reads those among some documents of the given files.
func (l loader) tests(documents []rules.Document) (tests []*Test, mistakes []*rules.Error) {
	for _, document := range documents {
		if !isTest(document) {
			continue
		}
		test, errs := l.test(document)
		if mistakes = append(mistakes, errs...); len(errs) == 0 {
			tests = append(tests, test)
		}
	}
	return tests, mistakes
}

func (l loader) test(document rules.Document) (*Test, []*rules.Error) {
	mistakes := slices.Clone(document.Errors)
	root := node{value: document.Value, in: &document, errors: &mistakes, stated: true}
	files := l.ruleFiles(document.File, root)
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
	for _, other := range subject.Others {
		if openapi.IsCRD(other.Value) {
			test.crds = append(test.crds, other.Value)
		}
	}
	p := parser{test: test, kinds: newKinds(test)}
	p.document(root)
	test.assumed = p.kinds.assumed()
	return test, mistakes
}

func (l loader) catalog(files []rules.File) *catalog.Catalog {
	var names []string
	for _, file := range files {
		names = append(names, file.Name)
	}
	key := strings.Join(slices.Sorted(slices.Values(names)), "\x00")
	if l.catalogs[key] == nil {
		subject := catalog.Load(files...)
		subject.Errors = l.vet(subject)
		l.catalogs[key] = subject
	}
	return l.catalogs[key]
}
