package ruletest

import (
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/yamlnode"
)

// checkIdentity reports a given object whose apiVersion, kind, namespace or name contradicts its key.
func (v *validator) checkIdentity(given yamlnode.Entry, ref object.Ref) {
	check := func(e yamlnode.Entry, want string) {
		if e.Key != nil && e.Value.Value != want && !ref.Kind.Empty() {
			v.errorf(e.Key, "%s makes the %s %q", given.Name(), e.Name(), want).Suggest("remove this key")
		}
	}
	check(given.Value.Entry("apiVersion"), ref.Kind.GroupVersion().String())
	check(given.Value.Entry("kind"), ref.Kind.Kind)
	check(given.Value.Get("metadata").Entry("namespace"), ref.Namespace)
	check(given.Value.Get("metadata").Entry("name"), ref.Name)
}

// checkSpelling reports the keys of a pattern that look like misspelt fields of the schema. A misspelt key that is
// expected to be (absent) would always match.
func (v *validator) checkSpelling(pattern *yamlnode.Node, described *openapi.Schema) {
	eachField(pattern, described, func(e yamlnode.Entry, parent *openapi.Schema) {
		if _, allowed := parent.Field(e.Name()); !allowed {
			if near := didYouMean(e.Name(), parent.Names(), ""); near != "" {
				v.errorf(e.Key, "there is no field %s here", e.Name()).Suggest(near)
			}
		}
	})
}

// checkStrings reports the numbers and booleans in a given object where the schema requires a string.
func (v *validator) checkStrings(body *yamlnode.Node, described *openapi.Schema) {
	eachField(body, described, func(e yamlnode.Entry, parent *openapi.Schema) {
		switch e.Value.Value.(type) {
		case bool, int64, float64:
			if field, _ := parent.Field(e.Name()); field.Type() == openapi.TypeString {
				v.errorf(e.Key, "%s must be text, and YAML reads it as %v", e.Name(), e.Value.Value).
					Suggest("put it in quotes")
			}
		}
	})
}

// eachField visits the entries of every map in a value, each with the schema of its map.
func eachField(n *yamlnode.Node, described *openapi.Schema, visit func(yamlnode.Entry, *openapi.Schema)) {
	if described == nil {
		return
	}
	for _, e := range n.Entries {
		visit(e, described)
		field, _ := described.Field(e.Name())
		eachField(e.Value, field, visit)
	}
	for _, item := range n.Items {
		eachField(item, described.Items(), visit)
	}
}
