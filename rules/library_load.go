package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/suggest"
	"windvane.dev/windvane/rules/yamlnode"
)

// Libraries holds the libraries of a Set, valid or not. It is immutable, and the zero value holds none.
type Libraries struct {
	byName map[string][]libraryAt
}

// libraryAt is a library and the position of its document.
type libraryAt struct {
	*library
	position Position
}

// Names returns the names of the libraries, sorted.
func (l Libraries) Names() []string { return slices.Sorted(maps.Keys(l.byName)) }

// Public returns the libraries that tenant rules may use. The private ones that those use still work, but cannot be
// named.
func (l Libraries) Public() Libraries {
	public := maps.Clone(l.byName)
	maps.DeleteFunc(public, func(_ string, named []libraryAt) bool {
		return !slices.ContainsFunc(named, func(l libraryAt) bool { return l.public })
	})
	return Libraries{byName: public}
}

// libraryLoader compiles the libraries among some documents, each after those that it uses.
type libraryLoader struct {
	format yamlnode.Format
	// previous and compiled hold the libraries of the last load and of this one.
	previous, compiled map[yamlnode.DocumentKey]*library
	documents          map[libraryName][]Document
	// shared may be used beside the documents, and fallback where they have no library of a name.
	shared, fallback Libraries
	// unreadable holds the errors of files that may hide a library.
	unreadable []*Error
	// stack names the libraries whose uses are being resolved, outermost first.
	stack []libraryName
	// maxBytes is Loader.maxBytes.
	maxBytes int
}

// libraryName is the name of a library among those that can see each other.
type libraryName struct {
	copyOwner
	name string
}

// copyOwner is the rule for which a library is a copy, as in Rule.Text. It is zero for an ordinary library.
type copyOwner struct{ file, rule string }

func nameOfLibrary(document Document) libraryName {
	name := libraryName{name: document.Root.Get("metadata", "name").Str()}
	if rule := document.Root.Get("metadata", "annotations", copyAnnotation).Str(); rule != "" {
		name.copyOwner = copyOwner{file: document.File, rule: rule}
	}
	return name
}

// addAll compiles the libraries among some documents, and adds them to a set.
func (l *libraryLoader) addAll(documents []Document, set *Set) {
	documents = slices.DeleteFunc(slices.Clone(documents), func(d Document) bool { return !isLibrary(d.Root) })
	for _, document := range documents {
		name := nameOfLibrary(document)
		l.documents[name] = append(l.documents[name], document)
	}
	set.Libraries.byName = map[string][]libraryAt{}
	for _, document := range documents {
		name, loaded := nameOfLibrary(document), l.load(document)
		errs := slices.Clone(loaded.errors)
		if name.name == "" {
			set.Unreadable = append(set.Unreadable, errs...)
			continue
		}
		if name.rule == "" {
			set.Libraries.byName[name.name] = append(set.Libraries.byName[name.name], libraryAt{loaded, document.Position})
		}
		isOther := func(d Document) bool { return d.Position != document.Position }
		if i := slices.IndexFunc(l.documents[name], isOther); i >= 0 {
			errs = append(errs, document.Root.Get("metadata", "name").At.
				Errorf("another library is named %q, at %s", name.name, l.documents[name][i].Position))
		}
		if errs != nil {
			invalid := Invalid{Name: name.name, Position: document.Position, Errors: errs, lacksLibrary: l.lacksAny(document)}
			set.InvalidLibraries = append(set.InvalidLibraries, invalid)
		}
	}
}

// load compiles a library, unless neither it nor any that it uses has changed since the last load.
func (l *libraryLoader) load(document Document) *library {
	if loaded := l.compiled[document.Key]; loaded != nil {
		return loaded
	}
	own := nameOfLibrary(document)
	l.stack = append(l.stack, own)
	used := resolveUses(document.Root.Get("spec"), func(name *yamlnode.Node) (*library, *Error) {
		if name.Raw == own.name {
			return nil, nil
		}
		return l.find(own.copyOwner, name)
	})
	l.stack = l.stack[:len(l.stack)-1]
	used.maxBytes = l.maxBytes

	loaded := l.previous[document.Key]
	if loaded == nil || !loaded.uses.same(used) {
		loaded = compileLibrary(document, l.format, used)
	}
	l.compiled[document.Key] = loaded
	return loaded
}

// usesOf returns the libraries that a rule names. A copy that is stored with the rule comes before any other.
func (l *libraryLoader) usesOf(rule Document) uses {
	owner := copyOwner{file: rule.File, rule: rule.Root.Get("metadata", "name").Str()}
	return resolveUses(rule.Root.Get("spec"), func(name *yamlnode.Node) (*library, *Error) {
		if l.documents[libraryName{copyOwner: owner, name: name.Raw}] != nil {
			return l.find(owner, name)
		}
		return l.find(copyOwner{}, name)
	})
}

// find returns the library of a name, or an error at that name if it is missing, ambiguous or invalid.
func (l *libraryLoader) find(owner copyOwner, name *yamlnode.Node) (*library, *Error) {
	wanted := libraryName{copyOwner: owner, name: name.Raw}
	if i := slices.Index(l.stack, wanted); i >= 0 {
		var cycle []string
		for _, user := range l.stack[i:] {
			cycle = append(cycle, user.name)
		}
		return nil, name.At.Errorf("the library %s uses itself: %s -> %[1]s", name.Raw, strings.Join(cycle, " -> "))
	}
	tooDeep := func() *Error {
		return name.At.Errorf("libraries use each other more than %d levels deep, which is the limit", maxUses)
	}
	if len(l.stack) >= maxUses {
		return nil, tooDeep()
	}
	switch found := l.named(wanted); {
	case len(found) == 0:
		return nil, name.At.Errorf("there is no library %q", name.Raw).Suggest(l.suggestFor(name.Raw))
	case len(found) > 1:
		return nil, name.At.Errorf("two libraries are named %q, at %s and at %s",
			name.Raw, found[0].position, found[1].position)
	case len(found[0].errors) > 0:
		return nil, brokenLibrary(name, found[0].errors[0])
	case len(l.stack) > 0 && found[0].depth >= maxUses:
		return nil, tooDeep()
	default:
		return found[0].library, nil
	}
}

// named returns all the libraries that have a name.
func (l *libraryLoader) named(name libraryName) (found []libraryAt) {
	for _, document := range l.documents[name] {
		found = append(found, libraryAt{library: l.load(document), position: document.Position})
	}
	if name.rule != "" {
		return found
	}
	if found = append(found, l.shared.byName[name.name]...); found != nil {
		return found
	}
	return l.fallback.byName[name.name]
}

// maxCauseLength is how many bytes of a library's error are repeated in that of its user.
const maxCauseLength = 500

// brokenLibrary returns the error of a use of a library that has one. The caller's position is the error's own.
func brokenLibrary(name *yamlnode.Node, cause *Error) *Error {
	message := cause.Message
	// In a long chain of libraries, the message keeps its end, which is the cause.
	if extra := len(message) - maxCauseLength; extra > 0 {
		message = "…" + strings.ToValidUTF8(message[extra:], "")
	}
	return name.At.Errorf("the library %s has an error: %s: %s", name.Raw, cause.Position, message).
		Suggest(cause.Suggestion)
}

func (l *libraryLoader) suggestFor(missing string) string {
	if len(l.unreadable) > 0 {
		return fmt.Sprintf("it may be in a file that does not parse: %v", l.unreadable[0])
	}
	names := slices.Concat(l.shared.Names(), l.fallback.Names())
	for name := range l.documents {
		names = append(names, name.name)
	}
	slices.Sort(names)
	return cmp.Or(suggest.Hint(missing, names), "give its file together with the rule's")
}

// lacksAny reports whether a rule or a library names one that is not there, or that in turn lacks one.
func (l *libraryLoader) lacksAny(document Document) bool {
	pending, seen := []Document{document}, map[string]bool{}
	for i := 0; i < len(pending); i++ {
		for _, name := range usedNames(pending[i]) {
			if seen[name] {
				continue
			}
			seen[name] = true
			wanted := libraryName{name: name}
			if len(l.named(wanted)) == 0 {
				return true
			}
			pending = append(pending, l.documents[wanted]...)
		}
	}
	return false
}
