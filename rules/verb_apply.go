package rules

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/yamlnode"
)

type applyVerb struct {
	Apply *yamlnode.Node `json:"apply" is:"object,string"`
	childOptions
	Update     *yamlnode.Node `json:"update" is:"string,boolean"`
	Recreate   *yamlnode.Node `json:"recreate" is:"boolean"`
	CreateOnly *yamlnode.Node `json:"createOnly" is:"array" items:"string"`
}

// Docs implements yamlnode.Documented.
func (*applyVerb) Docs() map[string]string {
	return map[string]string{
		"apply":      "Manifest of a child to keep as written.",
		"update":     "Expression. While it is false, an existing child is kept but not written.",
		"recreate":   "Delete the child and make it again when the server refuses a change as immutable.",
		"createOnly": "Field paths, such as spec.replicas, that are set when the child is made and then left to others.",
	}
}

func (v applyVerb) compile(a *actionCompiler) {
	child := &Child{Update: a.formulas.expression(v.Update, a.in.at("update")).expression, Recreate: v.Recreate.IsTrue()}
	a.compileChild(v.Apply, v.childOptions, child)
	for _, item := range v.CreateOnly.List() {
		if path := a.createOnlyPath(item); path != nil {
			child.CreateOnly = append(child.CreateOnly, path)
		}
	}
}

// createOnlyPath parses an item of createOnly, and returns nil if it is not valid.
func (a *actionCompiler) createOnlyPath(item *yamlnode.Node) fields.Path {
	if !a.Literal(item, "a path of createOnly") {
		return nil
	}
	// A path passes through every item of a list, whether or not it says so.
	path, err := fields.ParsePath(strings.NewReplacer("[*]", "", "[]", "").Replace(item.Str()))
	child := a.action.Child
	switch {
	case err != nil:
		a.Errorf(item.At, "%v", err).Suggest("a path passes through lists, as in webhooks.clientConfig.caBundle")
	case slices.ContainsFunc(identityPaths(), func(identity fields.Path) bool { return isPrefix(path, identity) }):
		a.Errorf(item.At, "%s identifies the child, so it cannot be left to others", path)
	case len(child.Kinds) > 0 && !slices.ContainsFunc(child.Kinds, mayHave(path)):
		a.Errorf(item.At, "%s has no field %s", child.Kinds[0].Kind, path)
	default:
		return path
	}
	return nil
}

// mayHave returns a function that reports whether a kind may have a field. Any kind may that is not built in.
func mayHave(path fields.Path) func(schema.GroupVersionKind) bool {
	return func(kind schema.GroupVersionKind) bool {
		builtin, _, _ := openapi.Builtin(kind)
		return hasField(builtin, path)
	}
}
