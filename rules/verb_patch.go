package rules

import (
	"windvane.dev/windvane/rules/yamlnode"
)

type patchVerb struct {
	Patch *yamlnode.Node `json:"patch" is:"object,string"`
	targetOption
	subresourceOption
	Revert *yamlnode.Node `json:"revert" is:"boolean"`
}

// Docs implements yamlnode.Documented.
func (*patchVerb) Docs() map[string]string {
	return map[string]string{
		"patch":  "Fields to set on target.",
		"revert": "Put back what the patch overwrote, once it no longer applies.",
	}
}

func (v patchVerb) compile(a *actionCompiler) {
	if v.Revert.IsTrue() && a.in.path[0] != varActions {
		a.Errorf(a.YAML.KeyAt("revert"),
			"revert works only under actions, where each pass says whether the patch still applies").
			Suggest("remove it")
	}
	a.compilePatch(v.Patch, v.Target, &Patch{Subresource: v.Subresource.Str(), Revert: v.Revert.IsTrue()})
}
