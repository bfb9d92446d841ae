package ruletest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
)

// node is a value of a test's document. Its accessors report a value of the wrong type, and then give none.
type node struct {
	value  any
	path   []string
	in     *rules.Document
	errors *[]*rules.Error
	// stated tells a key with no value from one that is missing.
	stated bool
}

func (n node) key() string { return n.path[len(n.path)-1] }

func (n node) position() rules.Position { return n.in.At(n.path...) }

func (n node) errorf(format string, args ...any) reported {
	err := n.in.ErrorAt(n.path, fmt.Sprintf(format, args...))
	*n.errors = append(*n.errors, err)
	return reported{err}
}

// reported is a mistake that is on record.
type reported struct{ mistake *rules.Error }

func (r reported) suggest(text string) { r.mistake.Suggestion = text }

// didYouMean suggests the name that a misspelt one stands for, or gives the fallback.
func didYouMean(name string, among []string, fallback string) string {
	if near := expression.Nearest(name, among); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return fallback
}

func (n node) child(key string, value any, stated bool) node {
	return node{value: value, path: append(slices.Clip(n.path), key), in: n.in, errors: n.errors, stated: stated}
}

func (n node) get(key string) node {
	entries, _ := n.value.(map[string]any)
	value, stated := entries[key]
	return n.child(key, value, stated)
}

// need is get for a key that must be there.
func (n node) need(key string) node {
	found := n.get(key)
	if _, isMap := n.value.(map[string]any); isMap && !found.stated {
		n.errorf("%s is missing", strings.Join(found.path, "."))
	}
	return found
}

func as[T any](n node, what string) T {
	value, ok := n.value.(T)
	if n.stated && !ok {
		subject := n.key()
		if _, err := strconv.Atoi(subject); err == nil {
			subject = "an item of " + n.path[len(n.path)-2]
		}
		n.errorf("%s must be %s", subject, what)
	}
	return value
}

func (n node) text() string { return as[string](n, "a string") }

func (n node) items() []node {
	var items []node
	for i, item := range as[[]any](n, "a list") {
		items = append(items, n.child(strconv.Itoa(i), item, true))
	}
	return items
}

// entries gives a map's values, in the order in which they are written.
func (n node) entries() []node {
	var entries []node
	for _, key := range slices.Sorted(maps.Keys(as[map[string]any](n, "a map"))) {
		entries = append(entries, n.get(key))
	}
	slices.SortStableFunc(entries, func(a, b node) int {
		first, second := a.position(), b.position()
		return cmp.Or(cmp.Compare(first.Line, second.Line), cmp.Compare(first.Column, second.Column))
	})
	return entries
}

// only is entries for a map that may have no other keys than these.
func (n node) only(keys ...string) []node {
	return slices.DeleteFunc(n.entries(), func(entry node) bool {
		unknown := !slices.Contains(keys, entry.key())
		if unknown {
			entry.errorf("unknown key %q", entry.key()).suggest(didYouMean(entry.key(), keys, "the keys here are "+strings.Join(keys, ", ")))
		}
		return unknown
	})
}
