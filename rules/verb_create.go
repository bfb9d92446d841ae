package rules

import (
	"windvane.dev/windvane/rules/yamlnode"
)

type createVerb struct {
	Create *yamlnode.Node `json:"create" is:"object,string"`
	childOptions
	Once *yamlnode.Node `json:"once" is:"boolean"`
}

// Docs implements yamlnode.Documented.
func (*createVerb) Docs() map[string]string {
	return map[string]string{
		"create": "Manifest of a child that is made whenever it is absent, and never updated.",
		"once":   "Make the child once for each parent and key, and not again after it has been deleted.",
	}
}

func (v createVerb) compile(a *actionCompiler) {
	a.compileChild(v.Create, v.childOptions, &Child{IsCreate: true, Once: v.Once.IsTrue()})
}
