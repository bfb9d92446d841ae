package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// ErrEmptySelector is the error for a selector with no requirement, which would select everything.
var ErrEmptySelector = errors.New("the selector is empty")

// ParseSelector reads a label selector: a text such as app=x,tier in (a,b), a plain map, or a map of matchLabels and
// matchExpressions.
func ParseSelector(v any) (labels.Selector, error) {
	selector := labels.Everything()
	var err error
	switch v := v.(type) {
	case nil:
	case string:
		selector, err = labels.Parse(v)
	case map[string]any:
		selector, err = structuredSelector(v)
	default:
		err = fmt.Errorf("a selector is text or a map, not %s", TypeName(v))
	}
	if err != nil {
		return nil, err
	}
	if selector.Empty() {
		return nil, ErrEmptySelector
	}
	return selector, nil
}

func structuredSelector(v map[string]any) (labels.Selector, error) {
	_, hasLabels := v["matchLabels"]
	_, hasExpressions := v["matchExpressions"]
	if !hasLabels && !hasExpressions {
		v = map[string]any{"matchLabels": v}
	}
	if err := onlyKeys(v, "matchLabels", "matchExpressions"); err != nil {
		return nil, err
	}
	plain, err := aMap.convert(v["matchLabels"])
	if err != nil {
		return nil, fmt.Errorf("matchLabels %w", err)
	}
	listed, err := aList.convert(v["matchExpressions"])
	if err != nil {
		return nil, fmt.Errorf("matchExpressions %w", err)
	}
	// Labels are checked in the order of their keys, so that the first error is always the same one.
	selector := metav1.LabelSelector{MatchLabels: map[string]string{}}
	for _, key := range sortedKeys(plain.(map[string]any)) {
		value, err := scalarText(plain.(map[string]any)[key])
		if err != nil {
			return nil, fmt.Errorf("label %q %w", key, err)
		}
		if _, err := labels.NewRequirement(key, "=", []string{value}); err != nil {
			return nil, err
		}
		selector.MatchLabels[key] = value
	}
	for i, item := range listed.([]any) {
		requirement, err := selectorRequirement(item)
		if err != nil {
			return nil, fmt.Errorf("matchExpressions[%d]: %w", i, err)
		}
		selector.MatchExpressions = append(selector.MatchExpressions, requirement)
	}
	return metav1.LabelSelectorAsSelector(&selector)
}

func selectorRequirement(item any) (r metav1.LabelSelectorRequirement, err error) {
	entry, _ := item.(map[string]any)
	if err := onlyKeys(entry, "key", "operator", "values"); err != nil {
		return r, err
	}
	key, _ := entry["key"].(string)
	operator, _ := entry["operator"].(string)
	if key == "" || operator == "" {
		return r, errors.New("it needs a key and an operator")
	}
	r.Key, r.Operator = key, metav1.LabelSelectorOperator(operator)
	values, err := aList.convert(entry["values"])
	if err != nil {
		return r, fmt.Errorf("values %w", err)
	}
	for _, value := range values.([]any) {
		text, err := Text(value)
		if err != nil {
			return r, err
		}
		r.Values = append(r.Values, text)
	}
	return r, nil
}

func onlyKeys(entries map[string]any, known ...string) error {
	for _, key := range sortedKeys(entries) {
		if !slices.Contains(known, key) {
			return fmt.Errorf("unknown key %q; the keys here are %s", key, strings.Join(known, ", "))
		}
	}
	return nil
}

// noSelector is an empty selector as an argument.
type noSelector struct{}

var aSelector = &valueType{costly: true, convert: func(v any) (any, error) {
	selector, err := ParseSelector(v)
	if errors.Is(err, ErrEmptySelector) {
		return noSelector{}, nil
	}
	if err != nil {
		return nil, invalid("a label selector", err)
	}
	return &selector, nil
}}

// labelMap lets a selector read labels without a copy.
type labelMap map[string]any

func (l labelMap) Lookup(key string) (string, bool) {
	value, ok := l[key].(string)
	return value, ok
}

func (l labelMap) Has(key string) bool {
	_, ok := l.Lookup(key)
	return ok
}

func (l labelMap) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}
