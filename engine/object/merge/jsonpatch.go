package merge

import (
	"errors"
	"fmt"
	"slices"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

var errTestFailed = errors.New("a test failed")

// JSONPatch applies RFC 6902 operations to an object. Every pass applies them again, so it departs from the RFC to
// make them idempotent: add creates missing parents and skips an item that the list already has; remove, copy and
// move skip a missing value; and a failed test leaves the object unchanged without an error.
//
// fixedEnds holds the last path segments that are literal in the rule's text, as opposed to computed. The top level
// of the result is a new map.
func JSONPatch(
	before map[string]any, operations []any, fixedEnds []string, schema *openapi.Schema,
) (map[string]any, error) {
	var document any = before
	for i, operation := range operations {
		err := checkRemoval(document, operation, operations[:i], fixedEnds)
		if err == nil {
			document, err = applyOperation(document, operation, schema)
		}
		if errors.Is(err, errTestFailed) {
			return CopyMap(before), nil
		}
		if err != nil {
			op, path := object.TextAt(operation, "op"), object.TextAt(operation, "path")
			return nil, fmt.Errorf("operation %d (%s %s): %w", i, op, path, err)
		}
	}
	return CopyMap(document), nil
}

// checkRemoval refuses to remove a list item by a literal index, unless an earlier operation tests that item.
// Otherwise each pass would remove the item that has moved into that position.
func checkRemoval(document, operation any, earlier []any, fixedEnds []string) error {
	removedField := map[string]string{"remove": "path", "move": "from"}[object.TextAt(operation, "op")]
	item, _ := parsePointer(object.TextAt(operation, removedField))
	if item == nil || !slices.Contains(fixedEnds, item[len(item)-1]) {
		return nil
	}
	_, inList := item[:len(item)-1].get(document).([]any)
	tested := slices.ContainsFunc(earlier, func(other any) bool {
		path, _ := parsePointer(object.TextAt(other, "path"))
		common := min(len(path), len(item))
		return object.TextAt(other, "op") == "test" && slices.Equal(path[:common], item[:common])
	})
	if inList && !tested {
		return errors.New("the index names another item in each pass, so this would go on to remove them all; " +
			"put a test of the item before it, or compute the index")
	}
	return nil
}

func applyOperation(document, operation any, schema *openapi.Schema) (any, error) {
	path, err := parsePointer(object.TextAt(operation, "path"))
	if err != nil {
		return nil, err
	}
	value := pointer{"value"}.get(operation)
	switch op := object.TextAt(operation, "op"); op {
	case "test":
		if !jsonvalue.Equal(path.get(document), value) {
			return nil, errTestFailed
		}
		return document, nil
	case "remove":
		return path.remove(document), nil
	case "add", "replace":
		if value == nil {
			return nil, errors.New("the value is nil")
		}
		if op == "replace" && path.get(document) == nil {
			return nil, errors.New("there is nothing to replace; add sets a field that may be missing")
		}
		return path.set(document, value, op == "add", schema)
	case "copy", "move":
		from, err := parsePointer(object.TextAt(operation, "from"))
		if err != nil {
			return nil, fmt.Errorf("from: %w", err)
		}
		value = from.get(document)
		if value == nil {
			return document, nil
		}
		if op == "move" {
			document = from.remove(document)
		}
		return path.set(document, value, true, schema)
	}
	return nil, errors.New("op must be add, remove, replace, move, copy or test")
}
