package rules

import (
	"fmt"
	"maps"
	"slices"

	"windvane.dev/windvane/rules/yamlnode"
)

// uses holds the libraries that a rule or a library names under use.
type uses struct {
	// byAlias holds nil for an alias by which a library names itself.
	byAlias map[string]*library
	// errors holds an error for each entry that cannot be used.
	errors []*Error
	// maxBytes is Loader.maxBytes.
	maxBytes int
}

func (u uses) aliases() []string { return slices.Sorted(maps.Keys(u.byAlias)) }

// same reports whether what was compiled with one set of libraries holds for another.
func (u uses) same(other uses) bool {
	return u.errors == nil && other.errors == nil && maps.Equal(u.byAlias, other.byAlias)
}

// useEntries returns the entries of a spec's use, each with an alias as its key and a library's name as its value.
func useEntries(spec *yamlnode.Node) []yamlnode.Entry {
	use := spec.Get(sectionUse)
	entries := slices.Clone(use.Pairs())
	if use.JSONType() == "array" {
		for _, item := range use.Items {
			entries = append(entries, yamlnode.Entry{Key: item, Value: item})
		}
	}
	return entries
}

// usedNames returns the names of the libraries that a document uses. It returns none if there are too many.
func usedNames(document Document) (names []string) {
	if entries := useEntries(document.Root.Get("spec")); len(entries) <= maxUses {
		for _, e := range entries {
			names = append(names, e.Value.Raw)
		}
	}
	return names
}

// resolveUses finds the libraries that a spec names. find returns an error at the name for one that cannot be used.
// It leaves the errors in the structure of use to the decoder.
func resolveUses(spec *yamlnode.Node, find func(name *yamlnode.Node) (*library, *Error)) uses {
	entries := useEntries(spec)
	if len(entries) > maxUses {
		return uses{errors: []*Error{entries[maxUses].Key.At.Errorf("use may have at most %d entries", maxUses)}}
	}
	u := uses{byAlias: map[string]*library{}}
	for _, e := range entries {
		found, err := find(e.Value)
		if _, twice := u.byAlias[e.Name()]; twice {
			err = e.Key.At.Errorf("%s is listed twice", e.Name())
		} else if err == nil && (!identifier.MatchString(e.Name()) || isReservedName(e.Name())) {
			err = e.Key.At.Errorf("expressions cannot call a library %q", e.Name()).
				Suggest(fmt.Sprintf("give it an alias, as in use: {%s: %s}", aliasFor(e.Name()), e.Value.Raw))
		}
		if err != nil {
			u.errors = append(u.errors, err)
		}
		u.byAlias[e.Name()] = found
	}
	return u
}

func aliasFor(name string) string {
	if alias := camelCase(name); identifier.MatchString(alias) && !isReservedName(alias) {
		return alias
	}
	return "lib"
}
