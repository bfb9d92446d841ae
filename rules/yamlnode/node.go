package yamlnode

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Node is a YAML value with its position. A nil *Node stands for an absent value, and all methods that do not return a
// Cursor accept it.
type Node struct {
	// Value is the value as kubectl would read it: nil, bool, int64, float64, string, []any or map[string]any.
	Value any
	// At is where the value begins, including its anchor and tag.
	At    Cursor
	style yaml.Style
	// Raw is the text of a scalar, before it is converted to a type.
	Raw string
	// Entries holds the entries of a map, in the order in which they are written.
	Entries []Entry
	byKey   map[string]int
	Items   []*Node
	// Broken is true if an error in this value has already been reported.
	Broken bool
}

// ImpliedText returns a string node for a default that the file does not spell out. Its errors are reported at the
// given cursor.
func ImpliedText(text string, at Cursor) *Node { return &Node{Value: text, Raw: text, At: at} }

// Entry is one key of a map with its value. For an item of a list, Key and Value are both the item.
type Entry struct {
	Key, Value *Node
}

// Name returns the key's text.
func (e Entry) Name() string { return e.Key.Raw }

// Entry returns the entry for a map key or a decimal list index. It is zero if there is none.
func (n *Node) Entry(key string) Entry {
	if n == nil {
		return Entry{}
	}
	if i, ok := n.byKey[key]; ok {
		return n.Entries[i]
	}
	if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(n.Items) {
		return Entry{n.Items[i], n.Items[i]}
	}
	return Entry{}
}

// Get follows a path of map keys and list indexes.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		n = n.Entry(key).Value
	}
	return n
}

// Has reports whether a map has a key, even one with a null value.
func (n *Node) Has(key string) bool { return n.Get(key) != nil }

// KeyAt returns the cursor of the last key of a path, or of its nearest ancestor that exists.
func (n *Node) KeyAt(path ...string) Cursor {
	at := n.At
	for _, key := range path {
		e := n.Entry(key)
		if e.Key == nil {
			break
		}
		at = e.Key.At
		n = e.Value
	}
	return at
}

// Pairs returns Entries, or nil for an absent value.
func (n *Node) Pairs() []Entry {
	if n == nil {
		return nil
	}
	return n.Entries
}

// List returns the items of a list, or any other value as a list of one.
func (n *Node) List() []*Node {
	switch {
	case n == nil:
		return nil
	case n.JSONType() == "array":
		return n.Items
	}
	return []*Node{n}
}

// Plain returns Value, or nil for an absent value.
func (n *Node) Plain() any {
	if n == nil {
		return nil
	}
	return n.Value
}

// Str returns the value if it is a string, and otherwise "".
func (n *Node) Str() string {
	s, _ := n.Plain().(string)
	return s
}

// IsTrue reports whether the value is the boolean true.
func (n *Node) IsTrue() bool { return n.Plain() == any(true) }

// JSONType returns the name that JSON Schema has for the value's type.
func (n *Node) JSONType() string {
	switch n.Plain().(type) {
	case bool:
		return "boolean"
	case int64:
		return "integer"
	case float64:
		return "number"
	case string:
		return "string"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	}
	return "null"
}

// StringAt returns the value at a path, or the path's last key if inKey is true. If the path does not exist, for
// example because it continues inside an expression's result, it returns the deepest value that does.
func (n *Node) StringAt(path []string, inKey bool) *Node {
	for i, key := range path {
		e := n.Entry(key)
		if e.Key == nil {
			break
		}
		if inKey && i == len(path)-1 {
			return e.Key
		}
		n = e.Value
	}
	return n
}

// Lacks reports whether a map certainly has no value for a key: the key is absent or null, and no key is computed.
func (n *Node) Lacks(key string) bool {
	return n.JSONType() == "object" && n.Get(key).Plain() == nil &&
		!slices.ContainsFunc(n.Entries, func(e Entry) bool { return IsComputed(e.Name()) })
}

// IsLiteral reports whether the value is a scalar that contains no expression.
func (n *Node) IsLiteral() bool {
	return n.Plain() != nil && n.Entries == nil && n.Items == nil && !IsComputed(n.Raw)
}

// IsComputed reports whether a text contains "${", which starts an expression or is part of the escape "$${".
func IsComputed(text string) bool { return strings.Contains(text, "${") }
