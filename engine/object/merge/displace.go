package merge

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/openapi"
)

// removal stands in a partial object for a field that is to be removed. No rule can write it: see WithRemovals.
type removal struct{}

// WithRemovals returns a partial object that also removes the fields which it displaces.
func WithRemovals(partial map[string]any, displaced []Extra, schema *openapi.Schema) map[string]any {
	for _, extra := range displaced {
		partial = replaceAt(partial, extra.path, removal{}, schema).(map[string]any)
	}
	return partial
}

// Displaced finds the fields that cannot stand beside those which a patch sets, because the two are alternatives:
// rollingUpdate and a type of Recreate, or the value and the valueFrom of a variable.
//
// A patch is for another's object, so this is stricter than Obstacles. It removes no list item, and no field that
// merely bounds a value of the patch, as a limit bounds a request.
func Displaced(
	before, after, partial map[string]any, refusal Causes, schema *openapi.Schema, try Trial,
) ([]Extra, error) {
	candidates := slices.DeleteFunc(
		besideChoices(nil, Content(before), Content(after), partial, schema),
		func(extra Extra) bool { return !slices.ContainsFunc(refusal, extra.mayBeAlternative) },
	)
	if len(candidates) == 0 {
		return nil, ErrNoRemovalHelps
	}
	displaced, err := Obstacles(after, candidates, schema, try)
	// If it is enough to remove a part of a field, the fault lies in that part's value.
	if err == nil && len(except(displaced, candidates)) > 0 {
		return nil, ErrNoRemovalHelps
	}
	return displaced, err
}

// besideChoices returns the undeclared fields of each map in which a patch may have chosen among alternatives: it has
// added a field, or changed a text such as a type.
func besideChoices(path fieldPath, before, after, declared any, schema *openapi.Schema) (extras []Extra) {
	var siblings []Extra
	chooses := false
	for _, member := range membersOf(path, after, schema) {
		step := member.path[len(path)]
		_, isField := step.(string)
		_, isText := member.value.(string)
		was, declaredMember := memberAt(before, step, schema), memberAt(declared, step, schema)
		switch {
		case jsonvalue.Equal(was, member.value):
			if isField && declaredMember == nil {
				siblings = append(siblings, member)
			}
		case was == nil, isText && !member.schema.IsQuantity():
			chooses = true
		default:
			extras = append(extras, besideChoices(member.path, was, member.value, declaredMember, member.schema)...)
		}
	}
	if chooses {
		extras = append(extras, siblings...)
	}
	return extras
}

// mayBeAlternative reports whether a cause is about an extra, one of its siblings, or the map that holds them.
// A number or a boolean is more likely a bound or a restriction, so it counts only if the server forbids it by name.
func (e Extra) mayBeAlternative(cause metav1.StatusCause) bool {
	field, names := namesIn(cause.Field), e.path.names()
	switch e.schema.Type() {
	case openapi.TypeInteger, openapi.TypeNumber, openapi.TypeBoolean:
		return cause.Type == metav1.CauseTypeForbidden && slices.Equal(field, names)
	}
	return !e.schema.IsQuantity() && hasPrefix(field, names[:len(names)-1]) && len(field) <= len(names)
}
