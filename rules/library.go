package rules

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

// These are the sections of a library. The others are varVars and varActions.
const (
	sectionFunctions = "functions"
	sectionFields    = "fields"
	sectionUse       = "use"
)

// library is a Library document with the libraries that it uses. It is immutable once it is loaded.
type library struct {
	name   string
	public bool
	// spec is the YAML of the library's spec. A rule compiles the parts that it uses from that.
	spec *yamlnode.Node
	uses uses
	// depth is the length of the longest chain of libraries that begins with this one.
	depth int
	// values names the vars, and then the functions.
	values []string
	// errors holds the library's own errors, and one for each library that it cannot use.
	errors []*Error
}

type libraryDocumentSpec struct {
	yamlnode.Origin
	APIVersion *yamlnode.Node `json:"apiVersion" is:"string" enum:"windvane.dev/v1alpha1" required:"true"`
	Kind       *yamlnode.Node `json:"kind" is:"string" enum:"Library" required:"true"`
	Metadata   *metadataSpec  `json:"metadata" required:"true"`
	Spec       *librarySpec   `json:"spec" required:"true"`
}

// Docs implements yamlnode.Documented.
func (*libraryDocumentSpec) Docs() map[string]string {
	return map[string]string{
		"apiVersion": "The version of the rule format.",
		"kind":       "The kind of this document.",
		"metadata":   "The library's name.",
		"spec":       "What rules and other libraries can use.",
	}
}

type librarySpec struct {
	yamlnode.Origin
	Public    *yamlnode.Node                `json:"public" is:"boolean"`
	Use       *yamlnode.Node                `json:"use" is:"array,object" items:"string"`
	Vars      *yamlnode.Node                `json:"vars" is:"object" items:"any" blank:"true"`
	Functions map[string]*functionSpec      `json:"functions"`
	Actions   map[string]*libraryActionSpec `json:"actions"`
	Fields    *yamlnode.Node                `json:"fields" is:"object" items:"object"`
}

// Docs implements yamlnode.Documented.
func (*librarySpec) Docs() map[string]string {
	return map[string]string{
		"public":    "Let tenant rules use the library.",
		"use":       useDoc,
		"vars":      "Named templates, read as LIBRARY.NAME, and in the library itself as vars.NAME.",
		"functions": "Templates with arguments, called as LIBRARY.NAME(...).",
		"actions":   "Groups of actions, run with include: LIBRARY.NAME.",
		"fields":    "Sets of fields for define, taken with $include: LIBRARY.NAME.",
	}
}

const useDoc = "The libraries to use: a list of names, or a map from an alias to a name."

type functionSpec struct {
	yamlnode.Origin
	Args  *yamlnode.Node `json:"args" is:"array" items:"string"`
	Value *yamlnode.Node `json:"value" is:"any" required:"true"`
}

// Docs implements yamlnode.Documented.
func (*functionSpec) Docs() map[string]string {
	return map[string]string{
		"args":  "The names of the arguments, in order.",
		"value": "Template of the result. It can read the arguments, object, and the library's vars.",
	}
}

type libraryActionSpec struct {
	yamlnode.Origin
	Args    *yamlnode.Node `json:"args" is:"array" items:"string"`
	Actions []*actionSpec  `json:"actions" required:"true"`
}

// Docs implements yamlnode.Documented.
func (*libraryActionSpec) Docs() map[string]string {
	return map[string]string{
		"args":    "The names of the arguments, which an include gives under with.",
		"actions": "What to make true, in order. They can read the arguments, object, and the library's vars.",
	}
}

// names returns the names in one section of the library, in the order in which they are written.
func (l *library) names(section string) (names []string) {
	for _, e := range l.spec.Get(section).Pairs() {
		names = append(names, e.Name())
	}
	return names
}

// compileLibrary checks every part of a library as far as that is possible without a rule.
func compileLibrary(document Document, format yamlnode.Format, used uses) *library {
	root := document.Root
	l := &library{name: root.Get("metadata", "name").Str(), spec: root.Get("spec"), uses: used}
	l.depth = 1
	for _, other := range used.byAlias {
		if other != nil {
			l.depth = max(l.depth, other.depth+1)
		}
	}
	l.public = l.spec.Get("public").IsTrue()
	l.values = slices.Concat(l.names(varVars), l.names(sectionFunctions))
	c := newCompiler(&Rule{spec: l.spec}, format, document.Errors, used)
	spec := validate.Decode[libraryDocumentSpec](c.Validator, root, "a library")
	if spec.Metadata != nil {
		c.Valid(spec.Metadata.Name, "the library's name", validation.IsDNS1123Label)
		c.Valid(spec.Metadata.Namespace, "a namespace", validation.IsDNS1123Label)
		c.checkAnnotations(spec.Metadata, copyAnnotation)
	}
	if spec.Spec != nil && used.errors == nil {
		c.checkLibraryNames(l)
		// A part with a wrong structure would cause further errors wherever another part uses it.
		if len(c.Errors) == 0 {
			c.checkLibraryParts(l)
		}
	}
	l.errors = c.Errors
	yamlnode.SortErrors(l.errors)
	return l
}

func (c *compiler) checkLibraryNames(l *library) {
	for _, section := range []string{varVars, sectionFunctions, varActions, sectionFields} {
		entries := l.spec.Get(section).Pairs()
		if len(entries) > maxEntries {
			c.Errorf(entries[maxEntries].Key.At, "%s may have at most %d entries", section, maxEntries)
			continue
		}
		for _, e := range entries {
			c.checkIdentifier(e.Key, l.name)
			if section == sectionFunctions && l.spec.Get(varVars).Has(e.Name()) {
				c.Errorf(e.Key.At, "a var is named %q too", e.Name()).Suggest("rename one of them")
			}
			if section == sectionFunctions || section == varActions {
				c.checkArgNames(e.Value.Get("args").List(), l.aliases())
			}
		}
	}
}

// checkArgNames reports the names that expressions could not read as arguments.
func (c *compiler) checkArgNames(names []*yamlnode.Node, aliases []string) {
	seen := map[string]bool{}
	for _, name := range names {
		switch {
		case seen[name.Raw]:
			c.Errorf(name.At, "another argument is named %q", name.Raw)
		case isReservedName(name.Raw) || slices.Contains(aliases, name.Raw):
			c.Errorf(name.At, "%s already has a meaning in expressions", name.Raw).Suggest("choose another name")
		default:
			c.checkIdentifier(name, "")
		}
		seen[name.Raw] = true
	}
}

// aliases returns the names by which the library's own expressions call libraries. Its own name is one of them.
func (l *library) aliases() []string {
	aliases := l.uses.aliases()
	if identifier.MatchString(l.name) && !isReservedName(l.name) && !slices.Contains(aliases, l.name) {
		aliases = append(aliases, l.name)
	}
	return aliases
}

// checkLibraryParts compiles each part of a library into a rule that is then thrown away.
func (c *compiler) checkLibraryParts(l *library) {
	link := c.formulas.linker.check(l)
	in := inPass().inLibrary(link)
	in.written = l.spec
	for _, name := range l.values {
		c.formulas.linker.symbol(link, name, in)
	}
	for _, e := range l.spec.Get(varActions).Pairs() {
		c.checkLibraryAction(link, e)
	}
	for _, e := range l.spec.Get(sectionFields).Pairs() {
		c.checkFieldSet(link, e.Value)
	}
	c.newGraph().sortDefinitions()
}
