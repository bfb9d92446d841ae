// Package redact keeps Secret values out of logs, Events, statuses and diffs.
//
// [Secrets] finds the values that a pass has read, and pieces of them, wherever they appear in a text. [Mask] also
// hides fields by their position in an object, which covers old values that no pass has read.
// [Compared] masks the two sides of a failed assertion about a Secret.
package redact

import (
	"maps"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/jsonvalue"
)

// Placeholder is shown in place of a Secret's value.
const Placeholder = "(redacted)"

// IsSecret reports whether a kind is the core Secret.
func IsSecret(kind schema.GroupVersionKind) bool { return kind.Group == "" && kind.Kind == "Secret" }

// Ref applies a redacting function to the parts of a reference that a rule can compute from a Secret.
func Ref(ref object.Ref, text func(string) string) object.Ref {
	ref.Cluster = text(ref.Cluster)
	ref.Namespace = text(ref.Namespace)
	ref.Name = text(ref.Name)
	return ref
}

// Name returns a reference as text for the log, if an action may have computed it from a Secret. Otherwise it returns
// "". A name that the rule builds from a Secret is hidden whole, because a pruned child has it from an earlier value.
func (s *Secrets) Name(ref object.Ref, action *rules.Action) string {
	if action == nil || action.Child == nil || len(action.SecretPaths) == 0 {
		return ""
	}
	mask := ObjectMask(ref.Kind, []*rules.Action{action}, s.Field).Key("metadata")
	switch {
	case mask.HidesAll(): // The whole manifest is computed, and its name is seldom the secret part.
		return Ref(ref, s.Field).String()
	case mask.Key("name").HidesAll(), mask.Key("namespace").HidesAll():
		return ref.Kind.Kind + " " + Placeholder
	}
	return ""
}

// Compared masks the values of an expected and an actual Secret, so that a diff of the two still shows which keys
// differ. Either may be nil.
func Compared(want, found map[string]any) (maskedWant, maskedFound map[string]any) {
	return maskData(want, want), maskData(found, want)
}

// maskData returns a copy of a Secret in which each value only says whether it equals the one in want.
func maskData(secret, want map[string]any) map[string]any {
	secret = maps.Clone(secret)
	for _, field := range []string{"data", "stringData"} {
		data, ok := secret[field].(map[string]any)
		if !ok {
			continue
		}
		wanted, _ := want[field].(map[string]any)
		data = maps.Clone(data)
		for key, value := range data {
			if _, isText := value.(string); !isText {
				continue
			}
			data[key] = "(secret)"
			if _, expected := wanted[key].(string); expected && !jsonvalue.Equal(wanted[key], value) {
				data[key] = "(another secret)"
			}
		}
		secret[field] = data
	}
	return secret
}
