package rules

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/yamlnode"
)

// Site is one expression of a rule, and where it is written.
type Site struct {
	// Path is the path under spec of the string that contains the expression. List indexes are in decimal.
	Path []string
	// InKey is true if the string is the last key of Path rather than its value.
	InKey bool
	// Offset is the byte offset of the expression in that string.
	Offset     int
	Expression *expression.Expression
	// Action and Lookup are the action and the look-up that contain the expression, if any.
	Action *Action
	Lookup *Lookup
	// Loop is the group with forEach that contains the expression, if any.
	Loop *ActionGroup
}

// ErrorAt returns an error at a byte offset in the string at a path under spec, or in the path's last key if inKey is
// true. A negative offset means the key itself. If the path does not exist, the error is in the deepest value that
// does if that is a scalar, and otherwise at its key.
func (r *Rule) ErrorAt(path []string, inKey bool, offset int, message string) *Error {
	if len(path) > 1 && path[0] == "watch" && path[1] == "0" && r.spec.Get("watch").JSONType() == "object" {
		path = slices.Delete(slices.Clone(path), 1, 2)
	}
	root, path := r.locate(path)
	at := root.KeyAt(path...)
	if holder := root.StringAt(path, inKey); holder.Raw != "" && offset >= 0 {
		at = holder.Within(offset)
	}
	err := at.Errorf("%s", message)
	err.Rule = r.Name
	return err
}

// mount makes a path under spec lead into YAML that is written elsewhere, such as in a library.
func (r *Rule) mount(path []string, n *yamlnode.Node) { r.mounts[strings.Join(path, "\x00")] = n }

// locate returns the YAML in which a path under spec ends, and the rest of the path from there.
func (r *Rule) locate(path []string) (*yamlnode.Node, []string) {
	for length := len(path); length > 0; length-- {
		if n := r.mounts[strings.Join(path[:length], "\x00")]; n != nil {
			return n, path[length:]
		}
	}
	return r.spec, path
}

// PositionOf returns the position of a key under spec, or of its nearest ancestor that exists.
func (r *Rule) PositionOf(path ...string) Position {
	return r.ErrorAt(path, false, -1, "").Position
}

// Kinds returns the kinds that the rule names: those of watch, then of the look-ups by name, then of the children.
// A kind that is named twice is listed twice.
func (r *Rule) Kinds() (kinds []schema.GroupVersionKind) {
	for _, source := range r.Watch {
		kinds = append(kinds, source.Kind)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Related)) {
		kinds = append(kinds, r.Related[name].Kind)
	}
	for _, action := range r.AllActions() {
		if action.Child != nil {
			kinds = append(kinds, action.Child.Kinds...)
		}
	}
	return kinds
}

// KindsOf returns the possible kinds of object, old, a look-up or a child. anyKind is true for a child that may be of
// any kind. In a look-up's trigger, object is the looked-up object, so callers must pass the look-up's root.
func (r *Rule) KindsOf(root expression.Root) (kinds []schema.GroupVersionKind, anyKind bool) {
	switch root.Variable {
	case varObject, varOld:
		for _, source := range r.Watch {
			if !slices.Contains(kinds, source.Kind) {
				kinds = append(kinds, source.Kind)
			}
		}
	case varRelated:
		if lookup := r.Related[root.Member]; lookup != nil {
			kinds = append(kinds, lookup.Kind)
		}
	case varActions:
		if action := r.Named[root.Member]; action != nil && action.Child != nil {
			return action.Child.Kinds, action.Child.AnyKind
		}
	}
	return kinds, false
}

// mayBe reports whether the objects of a root may be of the given kind in the core API group.
func (r *Rule) mayBe(root expression.Root, kind string) bool {
	kinds, anyKind := r.KindsOf(root)
	return anyKind ||
		slices.ContainsFunc(kinds, func(k schema.GroupVersionKind) bool { return k.Group == "" && k.Kind == kind })
}
