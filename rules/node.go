package rules

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// node is a YAML value that knows where it was written. Its accessors accept
// nil, which stands for a value that is not there.
type node struct {
	value any
	// at is where the value begins, with its anchor and tag.
	at    place
	style yaml.Style
	// raw is a scalar as YAML read it, before it got a type.
	raw     string
	entries []entry
	byKey   map[string]int
	items   []*node
	// broken says that a mistake in this value has been reported.
	broken bool
}

// impliedText gives a string that a rule means without writing it. Its mistakes are reported at a place.
func impliedText(text string, at place) *node { return &node{value: text, raw: text, at: at} }

// entry is one key of a map, and its value.
type entry struct {
	key, value *node
}

func (e entry) name() string { return e.key.raw }

func (n *node) entry(key string) entry {
	if n == nil {
		return entry{}
	}
	if i, ok := n.byKey[key]; ok {
		return n.entries[i]
	}
	if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(n.items) {
		return entry{n.items[i], n.items[i]}
	}
	return entry{}
}

// get follows map keys and list indexes.
func (n *node) get(path ...string) *node {
	for _, key := range path {
		n = n.entry(key).value
	}
	return n
}

func (n *node) has(key string) bool { return n.get(key) != nil }

// keyAt gives the place of the last key of a path, or of the last one that is there.
func (n *node) keyAt(path ...string) place {
	at := n.at
	for _, key := range path {
		e := n.entry(key)
		if e.key == nil {
			break
		}
		at, n = e.key.at, e.value
	}
	return at
}

// pairs gives a map's entries, in the order in which they are written.
func (n *node) pairs() []entry {
	if n == nil {
		return nil
	}
	return n.entries
}

// list gives a list's items, and any other value as a list of one.
func (n *node) list() []*node {
	switch {
	case n == nil:
		return nil
	case n.jsonType() == "array":
		return n.items
	}
	return []*node{n}
}

func (n *node) plain() any {
	if n == nil {
		return nil
	}
	return n.value
}

func (n *node) str() string {
	s, _ := n.plain().(string)
	return s
}

func (n *node) isTrue() bool { return n.plain() == any(true) }

// jsonType names the value's type as JSON Schema does.
func (n *node) jsonType() string {
	switch n.plain().(type) {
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

// stringAt gives the last key of a path, or its value. Where the path leaves
// the YAML, it gives the last value that is there.
func (n *node) stringAt(path []string, inKey bool) *node {
	for i, key := range path {
		e := n.entry(key)
		if e.key == nil {
			break
		}
		if inKey && i == len(path)-1 {
			return e.key
		}
		n = e.value
	}
	return n
}

// lacks reports whether a map has no such key, and no computed key that could be it.
func (n *node) lacks(key string) bool {
	return n.jsonType() == "object" && n.get(key).plain() == nil &&
		!slices.ContainsFunc(n.entries, func(e entry) bool { return isComputed(e.name()) })
}

// isLiteral reports whether a value is a scalar that holds no expression.
func (n *node) isLiteral() bool {
	return n.plain() != nil && n.entries == nil && n.items == nil && !isComputed(n.raw)
}

// countExpressions counts each ${ in a value that is not escaped.
func (n *node) countExpressions() int {
	count := strings.Count(n.raw, "${") - strings.Count(n.raw, "$${")
	for _, item := range n.items {
		count += item.countExpressions()
	}
	for _, e := range n.entries {
		count += e.key.countExpressions() + e.value.countExpressions()
	}
	return count
}
