package objects

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/client-go/util/jsonpath"
)

// Field returns the text that a kubectl JSONPath selects, such as `spec.replicas` or `metadata.labels.a\.b/c`. It
// returns "" for a missing field, and panics if the path does not parse.
func Field(object Object, path string) string {
	var text strings.Builder
	query := jsonpath.New(path).AllowMissingKeys(true)
	if err := query.Parse("{." + path + "}"); err != nil {
		panic(fmt.Sprintf("path %q: %v", path, err))
	}
	if err := query.Execute(&text, object.Object); err != nil {
		// The path has an index past the end of a list.
		return ""
	}
	return text.String()
}

// Match returns an error for each difference between an object and a pattern. A map in the pattern lists a subset of
// the fields, and null requires a field to be absent. A list must have the same length, and its items are matched in
// order.
func Match(object, pattern Object) error {
	return match("", object.Object, pattern.Object)
}

func match(path string, got, want any) error {
	var differences []error
	switch want := want.(type) {
	case map[string]any:
		fields, isMap := got.(map[string]any)
		if !isMap && (got != nil || len(want) == 0) {
			return fmt.Errorf("%s is %#v, want a map", path, got)
		}
		for _, key := range slices.Sorted(maps.Keys(want)) {
			differences = append(differences, match(path+"."+key, fields[key], want[key]))
		}
	case []any:
		items, isList := got.([]any)
		if len(items) != len(want) || (!isList && got != nil) {
			return fmt.Errorf("%s is %v, want %d items", path, got, len(want))
		}
		for i := range want {
			differences = append(differences, match(fmt.Sprintf("%s[%d]", path, i), items[i], want[i]))
		}
	default:
		if !reflect.DeepEqual(got, want) {
			return fmt.Errorf("%s is %#v, want %#v", path, got, want)
		}
	}
	return errors.Join(differences...)
}
