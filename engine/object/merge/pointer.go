package merge

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"

	"windvane.dev/windvane/rules/openapi"
)

// pointer is a parsed JSON Pointer (RFC 6901). Its methods copy the maps and lists that they change.
type pointer []string

func parsePointer(text string) (pointer, error) {
	rest, ok := strings.CutPrefix(text, "/")
	if !ok {
		return nil, errors.New("a path must begin with /")
	}
	steps := strings.Split(rest, "/")
	for i, step := range steps {
		steps[i] = jsonpointer.Unescape(step)
	}
	return steps, nil
}

// parseIndex reads a step as a list index, and reports whether it is one below limit.
func parseIndex(step string, limit int) (int, bool) {
	i, err := strconv.Atoi(step)
	return i, err == nil && i >= 0 && i < limit
}

// get returns the value that the pointer refers to, or nil.
func (p pointer) get(value any) any {
	for _, step := range p {
		switch container := value.(type) {
		case map[string]any:
			value = container[step]
		case []any:
			i, ok := parseIndex(step, len(container))
			if !ok {
				return nil
			}
			value = container[i]
		default:
			return nil
		}
	}
	return value
}

// remove returns a document without the value that the pointer refers to.
func (p pointer) remove(document any) any {
	if p.get(document) == nil {
		return document
	}
	if items, isList := document.([]any); isList {
		i, _ := parseIndex(p[0], len(items))
		items = slices.Clone(items)
		if len(p) == 1 {
			return slices.Delete(items, i, i+1)
		}
		items[i] = p[1:].remove(items[i])
		return items
	}
	entries := CopyMap(document)
	if len(p) == 1 {
		delete(entries, p[0])
	} else {
		entries[p[0]] = p[1:].remove(entries[p[0]])
	}
	return entries
}

// set returns a document with a value at the pointer, and creates missing parents. If the last step is a list index,
// insert chooses between inserting an item and replacing one.
func (p pointer) set(document, value any, insert bool, schema *openapi.Schema) (_ any, err error) {
	if len(p) == 0 {
		// Keep the server's spelling of an equal quantity, or every pass would write again.
		if document != nil && schema.IsQuantity() && sameScalar(document, value, schema) {
			return document, nil
		}
		return value, nil
	}
	switch document := document.(type) {
	case []any:
		return p.setItem(slices.Clone(document), value, insert, schema)
	case nil:
		if p[0] == "-" || schema.Type() == openapi.TypeArray {
			return p.setItem(nil, value, insert, schema)
		}
	case map[string]any:
	default:
		return nil, fmt.Errorf("%q lies below something that is no map or list", p[0])
	}
	entries := CopyMap(document)
	entries[p[0]], err = p[1:].set(entries[p[0]], value, insert, fieldSchema(schema, p[0]))
	return entries, err
}

// setItem is set for a list, which it modifies. It does not insert an item that the list already has.
func (p pointer) setItem(items []any, value any, insert bool, list *openapi.Schema) (_ any, err error) {
	if len(p) == 1 && insert {
		if slices.ContainsFunc(items, func(item any) bool { return satisfies(item, value, list.Items()) }) {
			return items, nil
		}
		if p[0] == "-" {
			return append(items, value), nil
		}
		if i, ok := parseIndex(p[0], len(items)+1); ok {
			return slices.Insert(items, i, value), nil
		}
	}
	i, ok := parseIndex(p[0], len(items))
	if !ok {
		return nil, fmt.Errorf("the list has no item %s", p[0])
	}
	items[i], err = p[1:].set(items[i], value, insert, list.Items())
	return items, err
}
