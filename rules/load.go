package rules

import (
	"slices"

	"windvane.dev/windvane/rules/yamlnode"
)

// These constants identify rules in manifests.
const (
	// Group is the API group of rules, and the prefix of the engine's labels and annotations.
	Group = "windvane.dev"
	// APIVersion is the apiVersion of a rule.
	APIVersion = Group + "/v1alpha1"
	// ConfigMapLabel marks a ConfigMap whose keys hold rules. Its value is the name of an engine instance.
	ConfigMapLabel = Group + "/rules"

	approveAnnotation = Group + "/approve"
)

// MaxFileSize is the size in bytes of the largest file that Load accepts.
const MaxFileSize = yamlnode.MaxFileSize

// These types of package yamlnode are part of this package's API.
type (
	// File is the name and content of a YAML or JSON file.
	File = yamlnode.File
	// Position is a location in a file.
	Position = yamlnode.Position
	// Error is a problem at a position in a file.
	Error = yamlnode.Error
	// Document is one manifest in a file.
	Document = yamlnode.Document
)

// Set is the result of loading some files. Each list is in the order of the files.
type Set struct {
	Rules []*Rule
	// Invalid holds the rules that have a name but fail to compile. If two rules have the same name, both are here.
	Invalid []Invalid
	// Unreadable holds the errors of files and documents from which no rule name could be read. Any of them may
	// contain a rule, so a rule that is missing from the set cannot be assumed to be removed.
	Unreadable []*Error
	Libraries  Libraries
	// InvalidLibraries holds the libraries that have an error. Each rule that uses one is in Invalid.
	InvalidLibraries []Invalid
	// Others holds the documents that are neither rules nor libraries.
	Others []Document
}

// Invalid is a rule or a library that fails to compile.
type Invalid struct {
	Name     string
	Revision string
	Position Position
	Errors   []*Error
	// lacksLibrary is true if a library that it needs is not among the files.
	lacksLibrary bool
}

// Load parses files and compiles the rules in them. It reports every error that it finds, and an error in one rule
// does not affect the others.
func Load(files ...File) *Set { return new(Loader).Load(files...) }

// Loader loads successive versions of the same files, and compiles only the rules that changed in between, or whose
// libraries did. A document that moved within its file counts as changed, because a compiled rule holds positions. The
// zero value is ready for use. A Loader is not safe for concurrent use.
type Loader struct {
	// Shared holds libraries of another set that the rules may use too. One of the same name in the files is an error.
	Shared Libraries
	// Fallback holds libraries that are used where the files have none of that name.
	Fallback Libraries

	// maxBytes, if it is not zero, limits a rule or a library with its functions and includes written out.
	maxBytes  int
	compiled  map[yamlnode.DocumentKey]compiled
	libraries map[yamlnode.DocumentKey]*library
}

// Load returns what the function Load would. An unchanged rule is the same *Rule as in the previous call.
func (l *Loader) Load(files ...File) *Set {
	var documents []Document
	var unreadable []*Error
	for _, file := range files {
		read, errs := yamlnode.Read(file)
		documents = append(documents, read...)
		unreadable = append(unreadable, errs...)
	}
	return l.newSet(documents, unreadable)
}

// Errors returns every error, sorted by position. It includes the YAML errors of other Windvane documents, such as
// RuleTests.
func (s *Set) Errors() []*Error {
	errs := slices.Clone(s.Unreadable)
	for _, invalid := range slices.Concat(s.Invalid, s.InvalidLibraries) {
		errs = append(errs, invalid.Errors...)
	}
	for _, other := range s.Others {
		if other.Root.Get("apiVersion").Str() == APIVersion {
			errs = append(errs, other.Errors...)
		}
	}
	yamlnode.SortErrors(errs)
	return errs
}

// WithoutIncomplete returns the set without the invalid rules and libraries that lack a library. It is for files that
// are loaded apart from others, which may hold that.
func (s *Set) WithoutIncomplete() *Set {
	rest := *s
	incomplete := func(invalid Invalid) bool { return invalid.lacksLibrary }
	rest.Invalid = slices.DeleteFunc(slices.Clone(s.Invalid), incomplete)
	rest.InvalidLibraries = slices.DeleteFunc(slices.Clone(s.InvalidLibraries), incomplete)
	return &rest
}

// Embedded loads the rules inside those of Others that are ConfigMaps labelled
// windvane.dev/rules. Positions are in the file that holds the ConfigMap. The rules can use the set's libraries.
func (s *Set) Embedded() *Set {
	return (&Loader{Fallback: s.Libraries}).newSet(embeddedDocuments(s.Others))
}

// candidate is a compiled rule during the checks across rules. It has its own copy of the errors, because those
// checks depend on the other documents and must not be cached.
type candidate struct {
	yamlnode.Report
	rule         *Rule
	root         *yamlnode.Node
	lacksLibrary bool
}

// newSet compiles the documents that are rules, and replaces the loader's cache with the results.
func (l *Loader) newSet(documents []Document, unreadable []*Error) *Set {
	set := &Set{Unreadable: unreadable}
	var loaded []*candidate
	format := yamlnode.Format{}
	previous := l.compiled
	l.compiled = map[yamlnode.DocumentKey]compiled{}
	libraries := l.loadLibraries(documents, set, format)
	for _, document := range documents {
		if isLibrary(document.Root) {
			continue
		}
		mistyped := isMistypedTest(document.Root)
		if mistyped {
			err := document.ErrorAt([]string{"kind"}, "this document has steps, so its kind must be RuleTest")
			document.Errors = append(slices.Clip(document.Errors), err)
		}
		if mistyped || !isRule(document.Root) {
			set.Others = append(set.Others, document)
			continue
		}
		result, unchanged := previous[document.Key]
		used := libraries.usesOf(document)
		used.maxBytes = l.maxBytes
		if !unchanged || !result.rule.uses.same(used) {
			result = compile(document, format, used)
			result.formulas = nil
		}
		l.compiled[document.Key] = result
		c := &candidate{rule: result.rule, root: document.Root}
		c.lacksLibrary = used.errors != nil && libraries.lacksAny(document)
		for _, err := range result.errors {
			c.Add(new(*err))
		}
		if c.rule.Name != "" {
			loaded = append(loaded, c)
		} else {
			set.Unreadable = append(set.Unreadable, c.Errors...)
		}
	}
	checkNamesDiffer(loaded)
	checkFinalizersDiffer(loaded)
	for _, c := range loaded {
		set.add(c)
	}
	return set
}

// loadLibraries adds the libraries among some documents to a set, and replaces the loader's cache with them.
func (l *Loader) loadLibraries(documents []Document, set *Set, format yamlnode.Format) *libraryLoader {
	libraries := &libraryLoader{
		format: format, previous: l.libraries, shared: l.Shared, fallback: l.Fallback, unreadable: set.Unreadable,
		compiled: map[yamlnode.DocumentKey]*library{}, documents: map[libraryName][]Document{}, maxBytes: l.maxBytes,
	}
	libraries.addAll(documents, set)
	l.libraries = libraries.compiled
	return libraries
}

// add files a rule under Rules or Invalid.
func (s *Set) add(c *candidate) {
	if len(c.Errors) == 0 {
		s.Rules = append(s.Rules, c.rule)
		return
	}
	for _, err := range c.Errors {
		err.Rule = c.rule.Name
	}
	yamlnode.SortErrors(c.Errors)
	s.Invalid = append(s.Invalid, Invalid{
		Name: c.rule.Name, Revision: c.rule.Revision, Position: c.rule.Position, Errors: c.Errors,
		lacksLibrary: c.lacksLibrary,
	})
}

// checkNamesDiffer reports two rules that would claim the same children, because they have the same name or one names
// the other in formerly.
func checkNamesDiffer(loaded []*candidate) {
	first := map[string]*candidate{}
	for _, c := range loaded {
		other := first[c.rule.Name]
		if other == nil {
			first[c.rule.Name] = c
			continue
		}
		for _, pair := range [][2]*candidate{{c, other}, {other, c}} {
			at := pair[0].root.Get("metadata", "name").At
			pair[0].Errorf(at, "another rule is named %q, at %s", c.rule.Name, pair[1].rule.Position)
		}
	}
	for _, c := range loaded {
		if c.rule.Formerly == "" {
			continue
		}
		if other := first[c.rule.Formerly]; other != nil {
			c.Errorf(c.root.Get("spec", "formerly").At, "the name %q still belongs to the rule at %s",
				c.rule.Formerly, other.rule.Position)
		}
		first[c.rule.Formerly] = c
	}
}
