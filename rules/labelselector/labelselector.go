// Package labelselector parses the forms in which a rule can write a Kubernetes label selector.
package labelselector

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"windvane.dev/windvane/rules/jsonvalue"
)

// ErrEmpty is returned for a selector with no requirements. Kubernetes would match every object with it, which is
// rarely what a rule intends when its selector is computed from a missing field.
var ErrEmpty = errors.New("the selector is empty")

// Parse converts a JSON value to a label selector. The value is text as for kubectl -l, a map of labels as in a
// Service's selector, or a map with matchLabels and matchExpressions as in a Deployment's.
func Parse(v any) (labels.Selector, error) {
	selector := labels.Everything()
	var err error
	switch v := v.(type) {
	case nil:
	case string:
		selector, err = labels.Parse(v)
	case map[string]any:
		selector, err = parseMap(v)
	default:
		err = fmt.Errorf("a selector is text or a map, not %s", jsonvalue.TypeName(v))
	}
	if err != nil {
		return nil, err
	}
	if selector.Empty() {
		return nil, ErrEmpty
	}
	return selector, nil
}

func parseMap(v map[string]any) (labels.Selector, error) {
	_, hasLabels := v["matchLabels"]
	_, hasExpressions := v["matchExpressions"]
	if !hasLabels && !hasExpressions {
		v = map[string]any{"matchLabels": v}
	}
	matchLabels, labelsErr := optionalField[map[string]any](v, "matchLabels")
	matchExpressions, expressionsErr := optionalField[[]any](v, "matchExpressions")
	if err := cmp.Or(rejectUnknownKeys(v, "matchLabels", "matchExpressions"), labelsErr, expressionsErr); err != nil {
		return nil, err
	}
	selector := metav1.LabelSelector{MatchLabels: map[string]string{}}
	// LabelSelectorAsSelector validates labels in random order. Validating them here, sorted, keeps the error stable.
	for _, key := range jsonvalue.SortedKeys(matchLabels) {
		value, err := jsonvalue.FormatScalar(matchLabels[key])
		if err != nil {
			return nil, fmt.Errorf("label %q %w", key, err)
		}
		if _, err := labels.NewRequirement(key, selection.Equals, []string{value}); err != nil {
			return nil, err
		}
		selector.MatchLabels[key] = value
	}
	for i, item := range matchExpressions {
		requirement, err := parseRequirement(item)
		if err != nil {
			return nil, fmt.Errorf("matchExpressions[%d]: %w", i, err)
		}
		selector.MatchExpressions = append(selector.MatchExpressions, requirement)
	}
	return metav1.LabelSelectorAsSelector(&selector)
}

// parseRequirement converts one item of matchExpressions.
func parseRequirement(item any) (r metav1.LabelSelectorRequirement, err error) {
	entry, _ := item.(map[string]any)
	if err := rejectUnknownKeys(entry, "key", "operator", "values"); err != nil {
		return r, err
	}
	key, _ := entry["key"].(string)
	operator, _ := entry["operator"].(string)
	if key == "" || operator == "" {
		return r, errors.New("it needs a key and an operator")
	}
	r = metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOperator(operator)}
	values, err := optionalField[[]any](entry, "values")
	if err != nil {
		return r, err
	}
	for _, value := range values {
		text, err := jsonvalue.Text(value)
		if err != nil {
			return r, err
		}
		r.Values = append(r.Values, text)
	}
	return r, nil
}

// optionalField returns the map or list under a key. A missing or null value counts as empty.
func optionalField[T map[string]any | []any](entries map[string]any, key string) (T, error) {
	value, ok := entries[key].(T)
	if !ok && entries[key] != nil {
		return nil, fmt.Errorf("%s %w", key, jsonvalue.TypeError(entries[key], jsonvalue.TypeName(value)))
	}
	return value, nil
}

func rejectUnknownKeys(entries map[string]any, known ...string) error {
	for _, key := range jsonvalue.SortedKeys(entries) {
		if !slices.Contains(known, key) {
			return fmt.Errorf("unknown key %q; the keys here are %s", key, strings.Join(known, ", "))
		}
	}
	return nil
}

// Labels implements labels.Labels for the metadata.labels of an unstructured object, so that a selector can match them
// without copying them into a map[string]string.
type Labels map[string]any

// Lookup returns the value of a label and whether it exists.
func (l Labels) Lookup(key string) (string, bool) {
	value, ok := l[key].(string)
	return value, ok
}

// Has reports whether a label exists.
func (l Labels) Has(key string) bool {
	_, ok := l.Lookup(key)
	return ok
}

// Get returns the value of a label, or "" if it does not exist.
func (l Labels) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}
