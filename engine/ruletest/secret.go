package ruletest

import (
	"encoding/base64"
	"maps"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/jsonvalue"
)

func isSecret(ref object.Ref) bool { return ref.Kind.GroupKind() == schema.GroupKind{Kind: "Secret"} }

// withStringData gives a Secret with its decoded data beside the encoded, so that a pattern can name either.
func withStringData(secret map[string]any) map[string]any {
	data, ok := secret["data"].(map[string]any)
	if !ok {
		return secret
	}
	decoded := map[string]any{}
	for key, value := range data {
		encoded, _ := value.(string)
		// The server has checked the encoding.
		text, _ := base64.StdEncoding.DecodeString(encoded)
		decoded[key] = string(text)
	}
	secret = maps.Clone(secret)
	secret["stringData"] = decoded
	return secret
}

// masked takes a Secret's values out of both sides, and keeps where they differ.
func (v verdict) masked() verdict {
	want, _ := v.want.(map[string]any)
	found, _ := v.found.(map[string]any)
	if found != nil {
		v.found = maskValues(found, want, "(another secret)")
	}
	if want != nil {
		v.want = maskValues(want, want, "")
	}
	return v
}

// maskValues writes differing in place of a value that is not the one in reference.
func maskValues(secret, reference map[string]any, differing string) map[string]any {
	secret = maps.Clone(secret)
	for _, field := range []string{"data", "stringData"} {
		data, ok := secret[field].(map[string]any)
		if !ok {
			continue
		}
		wanted, _ := reference[field].(map[string]any)
		data = maps.Clone(data)
		for key, value := range data {
			if _, isText := value.(string); !isText {
				continue
			}
			data[key] = "(secret)"
			if _, named := wanted[key].(string); named && !jsonvalue.Equal(wanted[key], value) {
				data[key] = differing
			}
		}
		secret[field] = data
	}
	return secret
}
