package rules

import (
	"windvane.dev/windvane/rules/yamlnode"
)

type applyVerb struct {
	Apply *yamlnode.Node `json:"apply" is:"object,string"`
	childOptions
	Update   *yamlnode.Node `json:"update" is:"string,boolean"`
	Recreate *yamlnode.Node `json:"recreate" is:"boolean"`
}

// Docs implements yamlnode.Documented.
func (*applyVerb) Docs() map[string]string {
	return map[string]string{
		"apply":    "Manifest of a child to keep as written.",
		"update":   "Expression. While it is false, an existing child is kept but not written.",
		"recreate": "Delete the child and make it again when the server refuses a change as immutable.",
	}
}

func (v applyVerb) compile(a *actionCompiler) {
	a.compileChild(
		v.Apply,
		v.childOptions,
		&Child{Update: a.formulas.expression(v.Update, a.in.at("update")).expression, Recreate: v.Recreate.IsTrue()},
	)
}
