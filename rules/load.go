package rules

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/expression"
)

// The names by which rules are known.
const (
	// Group is the API group of rules, and the prefix of the engine's labels and annotations.
	Group = "windvane.dev"
	// APIVersion is the apiVersion of a rule.
	APIVersion = Group + "/v1alpha1"
	// ConfigMapLabel marks a ConfigMap whose keys hold rules. Its value names an instance.
	ConfigMapLabel = Group + "/rules"

	approveAnnotation = Group + "/approve"
)

// Set is what some files hold, in the order in which they hold it.
type Set struct {
	Rules []*Rule
	// Invalid holds the rules that have a name but do not load. Two rules of one name are both here.
	Invalid []Invalid
	// Unreadable holds the errors of files and documents in which a rule may hide unseen.
	Unreadable []*Error
	// Others holds the documents that are no rules.
	Others []Document
}

// Invalid is a rule that does not load.
type Invalid struct {
	Name     string
	Revision string
	Position Position
	Errors   []*Error
}

// Load reads files and compiles the rules in them. It reports every mistake
// that it finds, and a mistake in one rule does not affect another.
func Load(files ...File) *Set { return new(Loader).Load(files...) }

// Loader loads successive versions of the same files, and compiles only the rules that changed in between. A document
// that moved within its file counts as changed, because a compiled rule holds positions. The zero value is ready for
// use. A Loader is not safe for concurrent use.
type Loader struct {
	compiled map[documentKey]compiled
}

type documentKey struct {
	source    string
	firstLine int
	position  Position
}

type compiled struct {
	rule   *Rule
	errors []*Error
}

// Load returns what the function Load would. An unchanged rule is the same *Rule as in the previous call.
func (l *Loader) Load(files ...File) *Set {
	var documents []Document
	var unreadable []*Error
	for _, file := range files {
		read, errs := readFile(file)
		documents, unreadable = append(documents, read...), append(unreadable, errs...)
	}
	return l.newSet(documents, unreadable)
}

// Errors lists every mistake, by file and line. That includes doubtful YAML in
// the other documents of Windvane's own group, such as tests.
func (s *Set) Errors() []*Error {
	errs := slices.Clone(s.Unreadable)
	for _, invalid := range s.Invalid {
		errs = append(errs, invalid.Errors...)
	}
	for _, other := range s.Others {
		if other.root.get("apiVersion").str() == APIVersion {
			errs = append(errs, other.Errors...)
		}
	}
	sortErrors(errs)
	return errs
}

// Embedded loads the rules inside those of Others that are ConfigMaps labelled
// windvane.dev/rules. Positions are in the file that holds the ConfigMap.
func (s *Set) Embedded() *Set {
	var documents []Document
	var unreadable []*Error
	for _, other := range s.Others {
		root := other.root
		if root.get("apiVersion").str() != "v1" || root.get("kind").str() != "ConfigMap" || root.get("metadata", "labels", ConfigMapLabel) == nil {
			continue
		}
		unreadable = append(unreadable, other.Errors...)
		for _, e := range root.get("data").pairs() {
			if e.value.jsonType() != "string" {
				unreadable = append(unreadable, e.key.at.errorf("the key %s of a ConfigMap must hold text", e.name()).suggest("write | after the colon"))
				continue
			}
			read, errs := readText(newText(other.File, e.value.str(), e.value))
			documents, unreadable = append(documents, read...), append(unreadable, errs...)
		}
	}
	return new(Loader).newSet(documents, unreadable)
}

func (l *Loader) newSet(documents []Document, unreadable []*Error) *Set {
	set := &Set{Unreadable: unreadable}
	var loaded []*compiler
	known := format{}
	previous := l.compiled
	l.compiled = map[documentKey]compiled{}
	for _, document := range documents {
		mistyped := isMistypedTest(document.root)
		if mistyped {
			document.Errors = append(slices.Clip(document.Errors), document.ErrorAt([]string{"kind"}, "this document has steps, so its kind must be RuleTest"))
		}
		if mistyped || !isRule(document.root) {
			set.Others = append(set.Others, document)
			continue
		}
		result, unchanged := previous[document.key]
		if !unchanged {
			c := compile(document, known)
			result = compiled{rule: c.rule, errors: c.errors}
		}
		l.compiled[document.key] = result
		c := &compiler{decoder: decoder{report: &report{}}, root: document.root, rule: result.rule}
		for _, err := range result.errors {
			c.add(new(*err))
		}
		if c.rule.Name != "" {
			loaded = append(loaded, c)
		} else {
			set.Unreadable = append(set.Unreadable, c.errors...)
		}
	}
	checkNamesDiffer(loaded)
	checkFinalizersDiffer(loaded)
	for _, c := range loaded {
		if len(c.errors) == 0 {
			set.Rules = append(set.Rules, c.rule)
			continue
		}
		for _, err := range c.errors {
			err.Rule = c.rule.Name
		}
		sortErrors(c.errors)
		set.Invalid = append(set.Invalid, Invalid{c.rule.Name, c.rule.Revision, c.rule.Position, c.errors})
	}
	return set
}

// isRule reports whether a document is meant as a rule. It errs towards yes,
// because a rule that is skipped for a typo counts as removed. Other projects
// have kinds named Rule too, and those are skipped.
func isRule(root *node) bool {
	kind, apiVersion := root.get("kind").str(), root.get("apiVersion").str()
	group, _, _ := strings.Cut(strings.ToLower(apiVersion), "/")
	ours := strings.Contains(group, "windvane") || expression.Nearest(group, []string{Group}) != ""
	if kind == "Rule" {
		return ours || !strings.Contains(group, ".") || root.get("spec", "watch") != nil
	}
	return ours && kind != "RuleTest" && (group == Group || root.get("spec", "watch") != nil) ||
		kind == "" && root.get("spec", "watch") != nil
}

// isMistypedTest reports whether a document is a test in all but its kind. Taken
// for a rule, it would stop the one that it tests, which often has the same name.
func isMistypedTest(root *node) bool {
	kind, spec := root.get("kind").str(), root.get("spec")
	return root.get("apiVersion").str() == APIVersion && kind != "Rule" && kind != "RuleTest" && spec.has("steps") && !spec.has("watch")
}

// checkNamesDiffer refuses two rules that would share children: by one name, or
// because one is formerly the other.
func checkNamesDiffer(loaded []*compiler) {
	first := map[string]*compiler{}
	for _, c := range loaded {
		other := first[c.rule.Name]
		if other == nil {
			first[c.rule.Name] = c
			continue
		}
		for _, pair := range [][2]*compiler{{c, other}, {other, c}} {
			pair[0].errorf(pair[0].root.get("metadata", "name").at, "another rule is named %q, at %s", c.rule.Name, pair[1].rule.Position)
		}
	}
	for _, c := range loaded {
		if c.rule.Formerly == "" {
			continue
		}
		if other := first[c.rule.Formerly]; other != nil {
			c.errorf(c.root.get("spec", "formerly").at, "the name %q still belongs to the rule at %s", c.rule.Formerly, other.rule.Position)
		}
		first[c.rule.Formerly] = c
	}
}

// revision hashes a value. It begins with a letter, so that YAML never reads it
// as a number. Revisions are stored and approved by name: this must not change.
func revision(value any) string {
	// The value came from a node, which holds nothing that JSON cannot.
	canonical, _ := json.Marshal(value)
	sum := sha256.Sum256(canonical)
	return "r" + hex.EncodeToString(sum[:6])
}
