package expression

import (
	"slices"

	"windvane.dev/windvane/rules/jsonvalue"
)

// markSecrets reports every string and number in v to the Env, and with withKeys every map key too. For a complete
// Secret object it reports only the data, so that the Secret's name is not redacted from logs.
func markSecrets(env Env, v any, withKeys bool) {
	switch v := v.(type) {
	case string:
		if v != "" {
			env.MarkSecret(v)
		}
	case int64, float64:
		text, _ := jsonvalue.Text(v) // Every number has a text.
		env.MarkSecretPart(text)
	case []any:
		for _, item := range v {
			markSecrets(env, item, withKeys)
		}
	case map[string]any:
		isSecret := v["kind"] == "Secret" && v["apiVersion"] == "v1"
		for key, item := range v {
			if withKeys && !isSecret {
				env.MarkSecretPart(key)
			}
			if !isSecret || key == "data" || key == "stringData" {
				markSecrets(env, item, withKeys)
			}
		}
	}
}

// makesKeys reports whether a subtree can turn a value into the key of a map.
// Any other key is written in the rule, or is a key of an object, which is no secret even in a Secret's data.
func (n *node) makesKeys() bool {
	if n.op == opCall && n.function.makesKeys || n.op == opInvoke && n.callee.makesKeys {
		return true
	}
	if n.op == opCall && n.function == operators["map"] {
		for pair := range slices.Chunk(n.args, 2) {
			if pair[0].op != opConstant {
				return true
			}
		}
	}
	return slices.ContainsFunc(n.args, (*node).makesKeys)
}
