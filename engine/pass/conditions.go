package pass

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/template"
)

// conditions is what a rule states of an object's conditions.
type conditions struct {
	rendered []condition
	// types also holds those whose expressions failed, which keep their last value.
	types []string
	// observed says that the kind's conditions have an observedGeneration.
	observed bool
}

type condition struct {
	kind, status, reason, message string
}

func (p *pass) renderConditions(unrendered *faults) (conditions, error) {
	var all conditions
	if len(p.rule.Conditions) == 0 {
		return all, nil
	}
	for _, spec := range p.rule.Conditions {
		all.types = append(all.types, spec.Type)
		if c, err := p.renderCondition(spec); err != nil {
			unrendered.add(prefix("condition "+spec.Type, err))
		} else {
			all.rendered = append(all.rendered, c)
		}
	}
	schema, err := p.world.Schema(p.ctx, "", p.current.Kind)
	status, _ := schema.Field("status")
	list, _ := status.Field("conditions")
	_, all.observed = list.Items().Field("observedGeneration")
	return all, err
}

func (p *pass) renderCondition(spec *rules.Condition) (c condition, err error) {
	status, err := spec.Status.Render(p.env())
	if err != nil {
		return c, err
	}
	c = condition{kind: spec.Type, reason: strings.Map(keepAlphanumeric, spec.Type[strings.LastIndex(spec.Type, "/")+1:])}
	switch status {
	case true, "True", "true":
		c.status = "True"
	case false, "False", "false", nil:
		c.status, c.reason = "False", "Not"+c.reason
	case "Unknown":
		c.status, c.reason = "Unknown", "Unknown"
	default:
		return c, errors.New("the status must be a boolean, or True, False or Unknown")
	}
	for _, part := range [...]struct {
		template *template.Template
		text     *string
	}{{spec.Reason, &c.reason}, {spec.Message, &c.message}} {
		if part.template == nil {
			continue
		}
		value, err := part.template.Render(p.env())
		if err != nil {
			return c, err
		}
		if text := scalarAt(value); text != "" {
			*part.text = shorten(p.secrets.redactFrom(minInStatus, text))
		}
	}
	return c, nil
}

func keepAlphanumeric(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return r
	}
	return -1
}

// over gives the present conditions with the stated ones in place, and without those that the rule made and no longer states.
func (all conditions) over(present []any, ownership owned, generation int64, now time.Time) []any {
	list := slices.DeleteFunc(present, func(item any) bool {
		kind := object.TextAt(item, "type")
		_, made := ownership[`k:{"type":`+strconv.Quote(kind)+`}`]["."]
		return made && !slices.Contains(all.types, kind)
	})
	for _, c := range all.rendered {
		i := slices.IndexFunc(list, func(item any) bool { return object.TextAt(item, "type") == c.kind })
		if i < 0 {
			i, list = len(list), append(list, nil)
		}
		entry := copyOf(list[i])
		if entry["status"] != c.status || entry["lastTransitionTime"] == nil {
			entry["lastTransitionTime"] = now.UTC().Format(time.RFC3339)
		}
		entry["type"], entry["status"], entry["reason"], entry["message"] = c.kind, c.status, c.reason, c.message
		if all.observed && generation > 0 {
			entry["observedGeneration"] = generation
		}
		list[i] = entry
	}
	return list
}
