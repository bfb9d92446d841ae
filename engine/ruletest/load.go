package ruletest

import (
	"slices"
	"strings"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/catalog"
	"windvane.dev/windvane/rules/lint"
	"windvane.dev/windvane/rules/yamlnode"
)

// Load returns the tests in the files, and every error in those files and in the rules under test. A test is left out
// if it or its rules have an error. The rules are read from the paths in spec.rules, or else from the test's folder.
func Load(files ...rules.File) (tests []*Test, loadErrors []*rules.Error) {
	l := newLoader(files)
	// The engine checks a rule against the schemas before it runs it.
	l.vet = func(subject *catalog.Catalog) []*rules.Error { return lint.CheckAll(subject, nil).Errors }
	for _, file := range files {
		set := rules.Load(file)
		found, errs := l.tests(set.Others)
		tests = append(tests, found...)
		// A rule under test is loaded again with its libraries.
		loadErrors = slices.Concat(loadErrors, set.WithoutIncomplete().Errors(), errs)
	}
	return tests, distinct(loadErrors)
}

// Check adds the errors of the tests in the files to their catalog, and returns the number of valid tests. Unlike
// Load, it does not check rules against schemas, because the caller may have better schemas from a cluster.
func Check(files []rules.File, found *catalog.Catalog) int {
	tests, loadErrors := newLoader(files).tests(found.Others)
	found.Errors = distinct(slices.Concat(found.Errors, loadErrors))
	return len(tests)
}

func distinct(loadErrors []*rules.Error) []*rules.Error {
	seen := map[string]bool{}
	return slices.DeleteFunc(loadErrors, func(err *rules.Error) bool {
		again := seen[err.Error()]
		seen[err.Error()] = true
		return again
	})
}

// isTest reports whether a document is meant to be a RuleTest. When in doubt it says yes, because a test that was
// skipped for a typo would seem to pass.
func isTest(document rules.Document) bool {
	return document.Value["kind"] == "RuleTest" && rules.MayBeOurs(object.TextAt(document.Value, "apiVersion"))
}

// loader loads tests, and caches the files and compiled rules that they share.
type loader struct {
	*fileCache
	// vet returns the errors that prevent rules from being tested.
	vet      func(*catalog.Catalog) []*rules.Error
	catalogs map[string]*catalog.Catalog
}

func newLoader(given []rules.File) loader {
	return loader{
		fileCache: newFileCache(given), catalogs: map[string]*catalog.Catalog{},
		vet: func(subject *catalog.Catalog) []*rules.Error { return subject.Errors },
	}
}

// tests loads the RuleTests among the documents.
func (l loader) tests(documents []rules.Document) (tests []*Test, loadErrors []*rules.Error) {
	for _, document := range documents {
		if !isTest(document) {
			continue
		}
		test, errs := l.test(document)
		loadErrors = append(loadErrors, errs...)
		if len(errs) == 0 {
			tests = append(tests, test)
		}
	}
	return tests, loadErrors
}

func (l loader) test(document rules.Document) (*Test, []*rules.Error) {
	v := &validator{errors: slices.Clone(document.Errors)}
	files := l.ruleFiles(document.File, document.Root, v)
	if len(v.errors) > 0 {
		return nil, v.errors
	}
	subject := l.catalog(files)
	if len(subject.Errors) > 0 {
		return nil, subject.Errors
	}
	if len(subject.Rules) == 0 {
		err := document.ErrorAt([]string{"spec"}, "there is no rule to test")
		return nil, []*rules.Error{err.Suggest("put one in the test's folder, or name its path in spec.rules")}
	}
	test := &Test{Position: document.Position, rules: subject.Rules, clusters: map[string][]string{}}
	p := parser{
		validator: v,
		decoder:   yamlnode.Decoder{Format: yamlnode.Format{}, Checker: v},
		test:      test,
		kinds:     newKinds(test.clusters, v),
		loader:    l,
		versions:  []ruleVersion{{files: files, Catalog: subject}},
	}
	p.addCRDs(document.Root, subject.Others)
	p.kinds.add(test.rules, test.crds)
	p.document(document.Root)
	test.assumed = p.kinds.assumed()
	yamlnode.SortErrors(v.errors)
	return test, v.errors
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
