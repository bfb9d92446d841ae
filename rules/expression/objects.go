package expression

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/labelselector"
)

var objectFunctions = []*Function{
	{
		Name: "ready",
		Doc: "True if the object, or every object in a list, has reached its desired state. False for nil. " +
			"[Readiness](expressions.md#readiness) says what that means for each kind.",
		Example:    `ready(object)`,
		Result:     `true`,
		parameters: []parameter{{name: "object", accepts: someObjects, flow: readsFields(healthFields)}},
		returns:    kindBool,
		call: func(m *machine, a arguments) (any, error) {
			count, err := m.countHealth(a.list(0), healthReady)
			return count == len(a.list(0)), err
		},
	},
	{
		Name: "failed",
		Doc: "True if the object, or any object in a list, reports that it has failed. " +
			"See [Readiness](expressions.md#readiness).",
		Example:    `failed(object)`,
		Result:     `false`,
		parameters: []parameter{{name: "object", accepts: someObjects, flow: readsFields(healthFields)}},
		returns:    kindBool,
		call: func(m *machine, a arguments) (any, error) {
			count, err := m.countHealth(a.list(0), healthFailed)
			return count > 0, err
		},
	},
	{
		Name:    "condition",
		Doc:     "The entry of `status.conditions` with that type, or nil.",
		Example: `condition(object, "Ready").status`,
		Result:  `"True"`,
		parameters: []parameter{
			{name: "object", accepts: aMap, flow: conditionFlow},
			{name: "type", accepts: aText, flow: readsShape},
		},
		resultFrom: fromCondition,
		call: func(m *machine, a arguments) (any, error) {
			if found := m.condition(a.entries(0), a.text(1)); found != nil {
				return found, nil
			}
			return nil, nil
		},
	},
	{
		Name: "selects",
		Doc: "True if the label selector matches the object. The selector is a string, a map of labels, " +
			"or a map with `matchLabels` and `matchExpressions`. False if the selector is empty or either argument is nil.",
		Example: `selects("tier in (gold, silver)", object)`,
		Result:  `true`,
		parameters: []parameter{
			{name: "selector", accepts: aSelector, flow: readsAll},
			{name: "object", accepts: orNil(aMap), flow: selectsFlow},
		},
		returns: kindBool,
		call: func(_ *machine, a arguments) (any, error) {
			selector, ok := a[0].(*labels.Selector)
			set, _ := labelsPath.Get(a[1]).(map[string]any)
			return ok && a[1] != nil && (*selector).Matches(labelselector.Labels(set)), nil
		},
	},
	{
		Name:    "secret",
		Doc:     "The base64-decoded value of a key in a Secret, or nil if the key does not exist.",
		Example: `len(secret(related.account, "token"))`,
		Result:  `6`,
		parameters: []parameter{
			{name: "secret", accepts: aMap, flow: secretFlow},
			{name: "key", accepts: aText, flow: readsShape},
		},
		returns:       kindText,
		returnsSecret: true,
		call:          secret,
	},
	requiredFunction,
}

var (
	labelsPath      = fields.Path{"metadata", "labels"}
	annotationsPath = fields.Path{"metadata", "annotations"}
	conditionsPath  = fields.Path{"status", "conditions"}

	// someObjects accepts an object, nil, or a list of those, and converts it to a list.
	someObjects = &argType{convert: func(v any) (any, error) {
		objects := jsonvalue.List(v)
		for _, object := range objects {
			if object != nil && kindOf(object) != kindMap {
				return nil, invalid("an object or a list of objects", nil)
			}
		}
		return objects, nil
	}}
)

// emptySelector is what aSelector converts a selector with no requirements to. It matches no object.
type emptySelector struct{}

// aSelector converts its argument to a *labels.Selector or an emptySelector.
var aSelector = &argType{expensive: true, convert: func(v any) (any, error) {
	selector, err := labelselector.Parse(v)
	if errors.Is(err, labelselector.ErrEmpty) {
		return emptySelector{}, nil
	}
	if err != nil {
		return nil, invalid("a label selector", err)
	}
	return &selector, nil
}}

// condition returns the entry of status.conditions that has the given type, or nil.
func (m *machine) condition(object map[string]any, conditionType string) map[string]any {
	conditions, _ := conditionsPath.Get(object).([]any)
	m.charge(len(conditions))
	for _, item := range conditions {
		if condition, _ := item.(map[string]any); condition["type"] == conditionType {
			return condition
		}
	}
	return nil
}

// conditionFlow reads the type of every condition, and applies the demand to the conditions.
func conditionFlow(u argumentUse) (reads, discloses *fields.Set) {
	return keysUnder(conditionsPath, []string{"type"}), fields.Under(conditionsPath, u.demand)
}

// selectsFlow reads only the labels that a constant selector names, and all labels for a computed one.
func selectsFlow(u argumentUse) (reads, discloses *fields.Set) {
	selector, constant := u.call.args[0].converted.(*labels.Selector)
	if !constant {
		return fields.Of(labelsPath), nil
	}
	var keys []string
	requirements, _ := (*selector).Requirements()
	for _, r := range requirements {
		keys = append(keys, r.Key())
	}
	return keysUnder(labelsPath, keys), nil
}

// secret decodes one key of a Secret, and marks both the encoded and the decoded value for redaction.
func secret(m *machine, a arguments) (any, error) {
	value := fields.Path{"data", a.text(1)}.Get(a[0])
	if value == nil {
		return nil, nil
	}
	encoded, ok := value.(string)
	if !ok {
		return nil, fmt.Errorf("the value %w", jsonvalue.TypeError(value, "base64"))
	}
	text, err := m.fromBase64(encoded)
	if err != nil {
		return nil, errors.New("the value is not base64, so this is not a Secret")
	}
	markSecrets(m.env, value, false)
	markSecrets(m.env, text, false)
	return text, nil
}

// secretFlow discloses only the named key of the Secret's data, or all keys if the name is computed.
func secretFlow(u argumentUse) (reads, discloses *fields.Set) {
	if keys, ok := u.constantKeys(1); ok {
		return nil, keysUnder(fields.Path{"data"}, keys)
	}
	return nil, fields.Of(fields.Path{"data"})
}
