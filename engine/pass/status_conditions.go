package pass

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/template"
)

// desiredConditions is the conditions that a rule sets on an object.
type desiredConditions struct {
	rendered []metav1.Condition
	// types also names the conditions whose expressions failed, which keep their last value.
	types []string
	// hasObservedGeneration is true if the kind's schema allows that field in a condition.
	hasObservedGeneration bool
}

func (s *statusWriter) renderConditions() (desired desiredConditions, _ error) {
	if len(s.rule.Conditions) == 0 {
		return desired, nil
	}
	for _, spec := range s.rule.Conditions {
		desired.types = append(desired.types, spec.Type)
		if c, err := s.renderCondition(spec); err != nil {
			s.renderErrs.add(prefix("condition "+spec.Type, err))
		} else {
			desired.rendered = append(desired.rendered, c)
		}
	}
	schema, err := s.World.Schema(s.ctx, "", s.current.Kind)
	status, _ := schema.Field("status")
	list, _ := status.Field("conditions")
	_, desired.hasObservedGeneration = list.Items().Field("observedGeneration")
	return desired, err
}

func (s *statusWriter) renderCondition(spec *rules.Condition) (c metav1.Condition, _ error) {
	status, err := spec.Status.Render(s.eval.env())
	if err != nil {
		return c, err
	}
	// The default reason of example.com/db-Ready is dbReady, or NotdbReady if it is false.
	c.Type = spec.Type
	c.Reason = strings.Map(keepAlphanumeric, spec.Type[strings.LastIndex(spec.Type, "/")+1:])
	switch status {
	case true, "True", "true":
		c.Status = metav1.ConditionTrue
	case false, "False", "false", nil:
		c.Status, c.Reason = metav1.ConditionFalse, "Not"+c.Reason
	case "Unknown":
		c.Status, c.Reason = metav1.ConditionUnknown, "Unknown"
	default:
		return c, errors.New("the status must be a boolean, or True, False or Unknown")
	}
	if c.Reason, err = s.renderText(spec.Reason, c.Reason); err != nil {
		return c, err
	}
	c.Message, err = s.renderText(spec.Message, "")
	return c, err
}

// renderText renders a condition's reason or message. It returns the fallback if the
// template is nil or renders no text.
func (s *statusWriter) renderText(t *template.Template, fallback string) (string, error) {
	if t == nil {
		return fallback, nil
	}
	value, err := t.Render(s.eval.env())
	return cmp.Or(shorten(s.secrets.StatusText(merge.ScalarAt(value))), fallback), err
}

func keepAlphanumeric(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return r
	}
	return -1
}

// mergeInto returns an object's conditions with the desired ones set.
// It removes those that the rule created and no longer has, and keeps those of other controllers.
func (d desiredConditions) mergeInto(present []any, owned merge.FieldSet, generation int64, now time.Time) []any {
	list := slices.DeleteFunc(present, func(item any) bool {
		conditionType := object.TextAt(item, "type")
		return owned.CreatedCondition(conditionType) && !slices.Contains(d.types, conditionType)
	})
	for _, c := range d.rendered {
		i := slices.IndexFunc(list, func(item any) bool { return object.TextAt(item, "type") == c.Type })
		if i < 0 {
			i = len(list)
			list = append(list, nil)
		}
		entry := merge.CopyMap(list[i])
		if entry["status"] != string(c.Status) || entry["lastTransitionTime"] == nil {
			entry["lastTransitionTime"] = now.UTC().Format(time.RFC3339)
		}
		maps.Copy(entry, map[string]any{"type": c.Type, "status": string(c.Status), "reason": c.Reason, "message": c.Message})
		if d.hasObservedGeneration && generation > 0 {
			entry["observedGeneration"] = generation
		}
		list[i] = entry
	}
	return list
}

// notReadySince returns the lastTransitionTime of the Ready condition in a merged list. It is zero if that is True, or
// is not the rule's.
func (d desiredConditions) notReadySince(merged []any) (since time.Time) {
	if !slices.Contains(d.types, "Ready") {
		return since
	}
	for _, item := range merged {
		if object.TextAt(item, "type") == "Ready" && object.TextAt(item, "status") != string(metav1.ConditionTrue) {
			since, _ = time.Parse(time.RFC3339, object.TextAt(item, "lastTransitionTime")) // A bad time stays zero.
		}
	}
	return since
}
