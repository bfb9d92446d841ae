package pass

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// errTestFailed says that a test operation does not hold, so that the patch does nothing.
var errTestFailed = errors.New("a test failed")

// jsonPatch applies RFC 6902 operations to the targets, in a way that can be repeated.
func (p *pass) jsonPatch(s *step) {
	p.eachTarget(s, func(e *env) (func(*object.Object) error, error) {
		operations, err := s.Patch.Body.Render(e)
		return func(target *object.Object) error {
			return p.edit(s, target, func(before map[string]any, schema *openapi.Schema) (any, error) {
				changed, err := applyOperations(before, asList(operations), s.Patch.FixedEnds, schema)
				if err != nil {
					return nil, err
				}
				after := copyOf(changed)
				return after, p.encodeSecret(target.Ref, after)
			})
		}, err
	})
}

func applyOperations(before map[string]any, operations []any, fixedEnds []string, schema *openapi.Schema) (any, error) {
	var document any = before
	for i, operation := range operations {
		err := checkRemoval(document, operation, operations[:i], fixedEnds)
		if err == nil {
			document, err = applyOperation(document, copyOf(operation), schema)
		}
		if errors.Is(err, errTestFailed) {
			return before, nil
		} else if err != nil {
			return nil, fmt.Errorf("operation %d (%s %s): %w", i, object.TextAt(operation, "op"), object.TextAt(operation, "path"), err)
		}
	}
	return document, nil
}

// checkRemoval refuses to take an item out of a list by a fixed index, unless an earlier operation has tested that item.
func checkRemoval(document, operation any, earlier []any, fixedEnds []string) error {
	key := map[string]string{"remove": "path", "move": "from"}[object.TextAt(operation, "op")]
	item, _ := parsePointer(object.TextAt(operation, key))
	if item == nil || !slices.Contains(fixedEnds, item[len(item)-1]) {
		return nil
	}
	_, inList := item[:len(item)-1].get(document).([]any)
	tested := slices.ContainsFunc(earlier, func(other any) bool {
		at, _ := parsePointer(object.TextAt(other, "path"))
		shared := min(len(at), len(item))
		return object.TextAt(other, "op") == "test" && slices.Equal(at[:shared], item[:shared])
	})
	if inList && !tested {
		return errors.New("the index names another item in each pass, so this would go on to remove them all; put a test of the item before it, or compute the index")
	}
	return nil
}

func applyOperation(document any, operation map[string]any, schema *openapi.Schema) (any, error) {
	op, value := object.TextAt(operation, "op"), operation["value"]
	path, err := parsePointer(object.TextAt(operation, "path"))
	if err != nil {
		return nil, err
	}
	switch op {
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
			return nil, prefix("from", err)
		}
		if value = from.get(document); value == nil {
			return document, nil
		}
		if op == "move" {
			document = from.remove(document)
		}
		return path.set(document, value, true, schema)
	}
	return nil, errors.New("op must be add, remove, replace, move, copy or test")
}

// pointer is a JSON Pointer. Its methods copy what they change.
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

func indexBelow(step string, limit int) (int, bool) {
	i, err := strconv.Atoi(step)
	return i, err == nil && i >= 0 && i < limit
}

func (p pointer) get(value any) any {
	for _, step := range p {
		if items, isList := value.([]any); !isList {
			entries, _ := value.(map[string]any)
			value = entries[step]
		} else if i, ok := indexBelow(step, len(items)); ok {
			value = items[i]
		} else {
			return nil
		}
	}
	return value
}

func (p pointer) remove(value any) any {
	if p.get(value) == nil {
		return value
	}
	if items, isList := value.([]any); isList {
		i, _ := indexBelow(p[0], len(items))
		if items = slices.Clone(items); len(p) == 1 {
			return slices.Delete(items, i, i+1)
		}
		items[i] = p[1:].remove(items[i])
		return items
	}
	entries := copyOf(value)
	if len(p) == 1 {
		delete(entries, p[0])
	} else {
		entries[p[0]] = p[1:].remove(entries[p[0]])
	}
	return entries
}

// set makes missing parents. With insert it adds an item to a list, unless the list has it.
func (p pointer) set(within, value any, insert bool, schema *openapi.Schema) (_ any, err error) {
	if len(p) == 0 {
		if within != nil && schema.IsQuantity() && sameScalar(within, value, schema) {
			return within, nil
		}
		return value, nil
	}
	items, isList := within.([]any)
	if !isList && (within != nil || p[0] != "-" && schema.Type() != openapi.TypeArray) {
		if _, isMap := within.(map[string]any); !isMap && within != nil {
			return nil, fmt.Errorf("%q lies below something that is no map or list", p[0])
		}
		entries := copyOf(within)
		field, _ := schema.Field(p[0])
		entries[p[0]], err = p[1:].set(entries[p[0]], value, insert, field)
		return entries, err
	}
	if items = slices.Clone(items); len(p) == 1 && insert {
		if slices.ContainsFunc(items, func(item any) bool { return holdsAll(item, value, schema.Items()) }) {
			return items, nil
		}
		if p[0] == "-" {
			return append(items, value), nil
		}
		if i, ok := indexBelow(p[0], len(items)+1); ok {
			return slices.Insert(items, i, value), nil
		}
	}
	i, ok := indexBelow(p[0], len(items))
	if !ok {
		return nil, fmt.Errorf("the list has no item %s", p[0])
	}
	items[i], err = p[1:].set(items[i], value, insert, schema.Items())
	return items, err
}
