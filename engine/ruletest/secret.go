package ruletest

import (
	"encoding/base64"

	"windvane.dev/windvane/engine/object/merge"

	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/engine/ruletest/match"
)

// withStringData returns a copy of a Secret with its data also decoded under stringData, so that a pattern can use
// either.
func withStringData(secret map[string]any) map[string]any {
	data, ok := secret["data"].(map[string]any)
	if !ok {
		return secret
	}
	decoded := map[string]any{}
	for key, value := range data {
		encoded, _ := value.(string)
		// The API server has validated the encoding.
		text, _ := base64.StdEncoding.DecodeString(encoded)
		decoded[key] = string(text)
	}
	return merge.Patch(secret, map[string]any{"stringData": decoded})
}

// compareSecret is match.Compare for a Secret. Its diff shows which keys differ, but no values.
func compareSecret(pattern any, found, before map[string]any) match.Result {
	result := match.Compare(pattern, withStringData(found), withStringData(before))
	want, _ := result.Want.(map[string]any)
	shown, _ := result.Found.(map[string]any)
	want, shown = redact.Compared(want, shown)
	if want != nil {
		result.Want = want
	}
	if shown != nil {
		result.Found = shown
	}
	return result
}
