package rules

import (
	"slices"
	"strings"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/yamlnode"
)

// location describes where in a rule a formula is written. That decides which variables and functions it may use, and
// who can see its value.
type location struct {
	// path is the formula's path under spec.
	path      []string
	variables []string
	// owner is the var or look-up that the formula belongs to, if any.
	owner  expression.Root
	action *Action
	lookup *Lookup
	// library is nil in the rule's own text. group is the innermost group, and loop the one with forEach, if any.
	library     *link
	group, loop *group
	// args holds the arguments of the function or the groups around the formula.
	args map[string]expression.Symbol
	// items is the forEach that gives item its value, if any.
	items *formula
	// written is the formula's YAML.
	written *yamlnode.Node
	// trigger is true in a trigger, which can read only the object of the event.
	trigger bool
	// public names the destination of the value, such as "status", if other users can read it there. Secret data is
	// refused in such a formula.
	public       string
	restrictions []restriction
	// demand holds the fields of the formula's value that the engine uses.
	demand *fields.Set
}

// inPass returns the default location of a formula, at a path under spec.
func inPass(path ...string) location {
	return location{
		path:         path,
		variables:    []string{varObject},
		restrictions: []restriction{randomOutsideCreate},
		demand:       fields.All(),
	}
}

func (l location) at(keys ...string) location {
	l.path = slices.Concat(l.path, keys)
	return l
}

func (l location) with(variables ...string) location {
	l.variables = slices.Concat(l.variables, variables)
	return l
}

// over returns the location under a forEach.
func (l location) over(forEach *formula) location {
	l.items = forEach
	if slices.Contains(l.variables, varItem) {
		return l
	}
	return l.with(varItem, varIndex)
}

// inLibrary returns the location in the text of a library, which sees nothing of its caller's but object.
func (l location) inLibrary(library *link) location {
	l.library, l.variables, l.args, l.items = library, []string{varObject}, nil, nil
	return l
}

// mention returns the cursor at which the formula first has a name after a dot, or else that of the formula.
func (l location) mention(name string) yamlnode.Cursor {
	pending := []*yamlnode.Node{l.written}
	for i := 0; i < len(pending); i++ {
		n := pending[i]
		for offset, rest := 0, n.Raw; strings.Contains(rest, "."+name); rest = n.Raw[offset:] {
			offset += strings.Index(rest, "."+name) + 1
			if !startsWithWord(n.Raw[offset+len(name):]) {
				return n.Within(offset)
			}
		}
		pending = append(pending, n.Items...)
		for _, e := range n.Entries {
			pending = append(pending, e.Key, e.Value)
		}
	}
	return l.written.At
}

// startsWithWord reports whether a text begins with a character that an identifier can hold.
func startsWithWord(text string) bool { return text != "" && identifier.MatchString("_"+text[:1]) }

func (l location) refusing(restrictions ...restriction) location {
	l.restrictions = slices.Concat(l.restrictions, restrictions)
	return l
}

func (l location) shownIn(destination string) location {
	l.public = destination
	return l
}

func (l location) demanding(demand *fields.Set) location {
	l.demand = demand
	return l
}

func (l location) inHook() bool { return l.path[0] == "hooks" }

// forEvent returns the location of the trigger or hook for an event.
func (l location) forEvent(event Event) location {
	switch event {
	case Modified:
		l = l.with(varOld)
	case Errored:
		l = l.with(varError)
	}
	return l.at(string(event))
}
