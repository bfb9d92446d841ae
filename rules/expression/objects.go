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
		Doc: "Whether an object, or every one of a list, has reached the state it asks for, by [kstatus](https://github.com/kubernetes-sigs/cli-utils/tree/master/pkg/kstatus). " +
			"These are not ready either: nil, a failed Pod, a Job that is not complete, a custom resource that has a status subresource and no status yet, " +
			"and one whose `Ready` condition is not `True` or is of an older generation.",
		Example: `ready(object)`, Result: `true`,
		parameters: []parameter{{"object", someObjects, needing(healthFields)}}, gives: kindBool,
		call: func(m *machine, a arguments) (any, error) {
			count, err := m.countHealth(a.list(0), healthReady)
			return count == len(a.list(0)), err
		},
	},
	{
		Name: "failed",
		Doc: "Whether an object, or any of a list, has failed: a Pod that failed, is in a crash loop or cannot be scheduled, " +
			"a failed Job, a Deployment past its deadline, or anything with a true `Stalled` condition.",
		Example: `failed(object)`, Result: `false`,
		parameters: []parameter{{"object", someObjects, needing(healthFields)}}, gives: kindBool,
		call: func(m *machine, a arguments) (any, error) {
			count, err := m.countHealth(a.list(0), healthFailed)
			return count > 0, err
		},
	},
	{
		Name: "condition", Doc: "The status condition of that type, or nil.",
		Example: `condition(object, "Ready").status`, Result: `"True"`,
		parameters: []parameter{{"object", aMap, conditioned}, {"type", aText, judged}}, holds: holdsCondition,
		call: func(m *machine, a arguments) (any, error) {
			if found := m.condition(a.entries(0), a.text(1)); found != nil {
				return found, nil
			}
			return nil, nil
		},
	},
	{
		Name: "selects",
		Doc: "Whether a label selector matches an object. The selector is a text, a plain map, or `matchLabels` and `matchExpressions`. " +
			"False if the selector is empty or either is nil.",
		Example: `selects("tier in (gold, silver)", object)`, Result: `true`,
		parameters: []parameter{{"selector", aSelector, inspected}, {"object", orNil(aMap), selected}}, gives: kindBool,
		call: func(_ *machine, a arguments) (any, error) {
			selector, ok := a[0].(*labels.Selector)
			set, _ := labelsPath.Get(a[1]).(map[string]any)
			return ok && a[1] != nil && (*selector).Matches(labelselector.Labels(set)), nil
		},
	},
	{
		Name: "secret", Doc: "The decoded value of a Secret's key, or nil.",
		Example: `len(secret(related.account, "token"))`, Result: `6`,
		parameters: []parameter{{"secret", aMap, secretData}, {"key", aText, judged}}, gives: kindText, conceals: true, call: secret,
	},
}

var (
	labelsPath      = fields.Path{"metadata", "labels"}
	annotationsPath = fields.Path{"metadata", "annotations"}
	conditionsPath  = fields.Path{"status", "conditions"}

	// someObjects accepts an object, nil or a list of those, and gives a list.
	someObjects = &valueType{convert: func(v any) (any, error) {
		objects, ok := v.([]any)
		if !ok {
			objects = []any{v}
		}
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
var aSelector = &valueType{costly: true, convert: func(v any) (any, error) {
	selector, err := labelselector.Parse(v)
	if errors.Is(err, labelselector.ErrEmpty) {
		return emptySelector{}, nil
	}
	if err != nil {
		return nil, invalid("a label selector", err)
	}
	return &selector, nil
}}

func (m *machine) condition(object map[string]any, conditionType string) map[string]any {
	conditions, _ := conditionsPath.Get(object).([]any)
	m.spend(len(conditions))
	for _, item := range conditions {
		if condition, _ := item.(map[string]any); condition["type"] == conditionType {
			return condition
		}
	}
	return nil
}

func conditioned(u use) (needs, shows *fields.Set) {
	return under(conditionsPath, []string{"type"}), fields.Under(conditionsPath, u.demand)
}

func selected(u use) (needs, shows *fields.Set) {
	selector, constant := u.call.args[0].converted.(*labels.Selector)
	if !constant {
		return fields.Of(labelsPath), nil
	}
	var keys []string
	requirements, _ := (*selector).Requirements()
	for _, r := range requirements {
		keys = append(keys, r.Key())
	}
	return under(labelsPath, keys), nil
}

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
	conceal(m.env, value)
	conceal(m.env, text)
	return text, nil
}

func secretData(u use) (needs, shows *fields.Set) {
	if keys, ok := u.constantKeys(1); ok {
		return nil, under(fields.Path{"data"}, keys)
	}
	return nil, fields.Of(fields.Path{"data"})
}
