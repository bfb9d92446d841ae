package expression

import (
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// argumentUse is the input of a flow: the argument at index of a call, and the demand on the result of that call.
type argumentUse struct {
	*analysis
	call   *node
	index  int
	demand *fields.Set
}

// flow declares how a function uses one argument. reads is the set of the argument's fields that affect the result, and
// discloses is the set whose content can appear in it. A disclosed field is also read, and so is the shape.
type flow func(argumentUse) (reads, discloses *fields.Set)

// shape is the set with no fields. Projecting a value to it keeps only whether the value exists, its type, the value of
// a scalar and the length of a list.
var shape = fields.Of()

// readsShape is the flow of an argument that only controls the function, such as a predicate or a count.
func readsShape(argumentUse) (reads, discloses *fields.Set) { return nil, nil }

// readsAll is the flow of an argument in which any field affects the result but none appears in it, as for hash().
func readsAll(argumentUse) (reads, discloses *fields.Set) { return fields.All(), nil }

// disclosesShape is the flow of a scalar, or a list of scalars, from which the result is computed, as for upper().
func disclosesShape(argumentUse) (reads, discloses *fields.Set) { return nil, shape }

// disclosesAll is the flow of an argument in which any field can appear anywhere in the result, as for toJSON().
func disclosesAll(argumentUse) (reads, discloses *fields.Set) { return nil, fields.All() }

// passesThrough is the flow of an argument whose fields have the same paths in the result, as for filter().
func passesThrough(u argumentUse) (reads, discloses *fields.Set) { return nil, u.demand }

// readsFields returns the flow of an argument in which the given fields affect the result but none appears in it.
func readsFields(s *fields.Set) flow {
	return func(argumentUse) (reads, discloses *fields.Set) { return s, nil }
}

// constantKeys returns the map keys that are passed in the arguments from index i on. It returns false if any of those
// arguments is computed.
func (u argumentUse) constantKeys(i int) (keys []string, ok bool) {
	for _, arg := range u.call.args[i:] {
		if arg.op != opConstant {
			return nil, false
		}
		for _, key := range jsonvalue.List(arg.value) {
			if key, isText := key.(string); isText {
				keys = append(keys, key)
			}
		}
	}
	return keys, true
}

// keysUnder returns the set of the given keys of the map at path.
func keysUnder(path fields.Path, keys []string) *fields.Set {
	paths := make([]fields.Path, len(keys))
	for i, key := range keys {
		paths[i] = fields.Path{key}
	}
	return fields.Under(path, fields.Of(paths...))
}
