package rules

import (
	"slices"
	"strings"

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
