package ruletest

import (
	"windvane.dev/windvane/rules/openapi"
)

// checkSpelling reports the keys of a pattern that are slips for fields of the schema. As (absent), they would always fit.
func checkSpelling(pattern node, described *openapi.Schema) {
	eachField(pattern, described, func(entry node, parent *openapi.Schema) {
		if _, allowed := parent.Field(entry.key()); !allowed {
			if near := didYouMean(entry.key(), parent.Names(), ""); near != "" {
				entry.errorf("there is no field %s here", entry.key()).suggest(near)
			}
		}
	})
}

// checkTexts reports the numbers and booleans of a given object that stand where the schema wants text.
func checkTexts(body node, described *openapi.Schema) {
	eachField(body, described, func(entry node, parent *openapi.Schema) {
		switch entry.value.(type) {
		case bool, int64, float64:
			if field, _ := parent.Field(entry.key()); field.Type() == openapi.TypeString {
				entry.errorf("%s must be text, and YAML reads it as %v", entry.key(), entry.value).suggest("put it in quotes")
			}
		}
	})
}

// eachField visits the entries of every map in a value, each with the schema of its map.
func eachField(n node, described *openapi.Schema, visit func(entry node, parent *openapi.Schema)) {
	if described == nil {
		return
	}
	switch n.value.(type) {
	case map[string]any:
		for _, entry := range n.entries() {
			visit(entry, described)
			field, _ := described.Field(entry.key())
			eachField(entry, field, visit)
		}
	case []any:
		for _, item := range n.items() {
			eachField(item, described.Items(), visit)
		}
	}
}
