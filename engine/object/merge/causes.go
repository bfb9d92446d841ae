package merge

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
)

// immutableInService is how the validation of a Service says that a field is immutable. No dry run must follow that:
// the API server panics on some updates of IP families that come with a change of the cluster IP.
const immutableInService = "may not change once set"

// deniedAsImmutable matches the denial of an admission policy or webhook. The names before its text prove nothing.
var deniedAsImmutable = regexp.MustCompile(`denied (the )?request: .*\bimmutable\b`)

// Causes says why the API server has refused a write. It is empty if the server has accepted it.
type Causes []metav1.StatusCause

// CausesOf returns the causes of an error. One that lists none has a single cause without a field.
func CausesOf(err error) Causes {
	if err == nil {
		return nil
	}
	var refusal apierrors.APIStatus
	if errors.As(err, &refusal) {
		if details := refusal.Status().Details; details != nil && len(details.Causes) > 0 {
			return details.Causes
		}
	}
	return Causes{{Message: err.Error()}}
}

// NameFields reports whether every cause comes from the validation of a field. Those of an admission policy do not.
func (c Causes) NameFields() bool {
	return !slices.ContainsFunc(c, func(cause metav1.StatusCause) bool { return cause.Type == "" })
}

// InMetadata reports whether a cause is about the object's own metadata.
func (c Causes) InMetadata() bool {
	return slices.ContainsFunc(c, func(cause metav1.StatusCause) bool {
		return hasPrefix(namesIn(cause.Field), fields.Path{"metadata"})
	})
}

// SayImmutable reports whether a cause says in words that a field is immutable. No type of cause means that. Validation
// has a standard message, although not every kind uses it. An admission policy has only the text of its author.
func (c Causes) SayImmutable() bool {
	return slices.ContainsFunc(c, func(cause metav1.StatusCause) bool {
		return strings.Contains(cause.Message, apivalidation.FieldImmutableErrorMsg) ||
			strings.HasSuffix(cause.Message, immutableInService) ||
			cause.Type == "" && deniedAsImmutable.MatchString(cause.Message)
	})
}

// Overlaps reports whether two refusals have a cause in common, with the same message.
func (c Causes) Overlaps(other Causes) bool {
	return slices.ContainsFunc(c, func(a metav1.StatusCause) bool {
		return slices.ContainsFunc(other, func(b metav1.StatusCause) bool {
			return sameFault(a, b) && a.Message == b.Message
		})
	})
}

// sameFault compares two causes without their list indexes, which change when an item is removed.
func sameFault(a, b metav1.StatusCause) bool {
	return a.Type == b.Type && slices.Equal(namesIn(a.Field), namesIn(b.Field))
}

func (c Causes) without(known Causes) Causes {
	return slices.DeleteFunc(slices.Clone(c), func(cause metav1.StatusCause) bool {
		return slices.ContainsFunc(known, func(other metav1.StatusCause) bool { return sameFault(cause, other) })
	})
}

// overlap reports whether the field of a cause contains an extra, or is inside it.
func (c Causes) overlap(extra Extra) bool {
	return slices.ContainsFunc(c, func(cause metav1.StatusCause) bool { return extra.Overlaps(namesIn(cause.Field)) })
}

// stepsIn splits the field of a cause, such as spec.ports[1].name. The server prints the root as <nil>.
func stepsIn(field string) []string {
	isSeparator := func(r rune) bool { return strings.ContainsRune(".[]", r) }
	return strings.FieldsFunc(strings.TrimPrefix(field, "<nil>"), isSeparator)
}

// namesIn returns the field of a cause without its list indexes.
func namesIn(field string) fields.Path {
	return slices.DeleteFunc(stepsIn(field), func(step string) bool {
		_, err := strconv.Atoi(step)
		return err == nil
	})
}

// resolve follows the field of a cause through a value, as far as it leads.
func resolve(field string, value any, schema *openapi.Schema) (path fieldPath) {
	for _, text := range stepsIn(field) {
		items, isList := value.([]any)
		if !isList {
			path = append(path, text)
			value, schema = memberAt(value, text, schema), fieldSchema(schema, text)
			continue
		}
		index, err := strconv.Atoi(text)
		if err != nil || index < 0 || index >= len(items) || !mergesItems(schema) {
			break
		}
		step, err := itemStep(items[index], schema)
		if err != nil {
			break
		}
		path = append(path, step)
		value, schema = items[index], schema.Items()
	}
	return path
}
