package merge

import (
	"fmt"

	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// CheckMergeKeys fails if two items of a list in a manifest have the same merge keys. The API server stores such a
// list when it is created or updated, but answers an apply of it with an internal error.
func CheckMergeKeys(manifest map[string]any, schema *openapi.Schema) error {
	return checkMergeKeys("", manifest, schema)
}

func checkMergeKeys(path string, value any, schema *openapi.Schema) error {
	entries, _ := value.(map[string]any)
	for _, key := range jsonvalue.SortedKeys(entries) {
		if err := checkMergeKeys(path+"."+key, entries[key], fieldSchema(schema, key)); err != nil {
			return err
		}
	}
	items, _ := value.([]any)
	indexes := map[string]int{}
	for i, item := range items {
		if step, err := itemStep(item, schema); err == nil && mergesItems(schema) {
			key := itemKey(item, schema)
			if first, repeated := indexes[key]; repeated {
				return repeatedItem(path[1:], first, i, step)
			}
			indexes[key] = i
		}
		if err := checkMergeKeys(fmt.Sprintf("%s[%d]", path, i), item, schema.Items()); err != nil {
			return err
		}
	}
	return nil
}

func repeatedItem(list string, first, second int, step any) error {
	both := fmt.Sprintf("%s[%d] and %s[%d]", list, first, list, second)
	keys, keyed := step.(map[string]any)
	if !keyed {
		return fmt.Errorf("%s are both %v, and the list is a set; remove one, or use uniq(LIST)", both, AsList(step)[0])
	}
	return fmt.Errorf("%s both have %s, by which the list merges; remove one, or keep the last of each with "+
		"map(values(groupBy(LIST, .%s)), last(#))", both, describeKeys(keys), jsonvalue.SortedKeys(keys)[0])
}
