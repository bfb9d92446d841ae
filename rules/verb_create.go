package rules

import (
	"windvane.dev/windvane/rules/yamlnode"
)

type createVerb struct {
	Create *yamlnode.Node `json:"create" is:"object,string"`
	childOptions
}

// Docs implements yamlnode.Documented.
func (*createVerb) Docs() map[string]string {
	return map[string]string{
		"create": "Manifest of a child that is made whenever it is absent, and never updated.",
	}
}

func (v createVerb) compile(a *actionCompiler) {
	a.compileChild(v.Create, v.childOptions, &Child{Once: true})
}
