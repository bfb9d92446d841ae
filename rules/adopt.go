package rules

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

// adoptSpec is the long form of the adopt option.
type adoptSpec struct {
	yamlnode.Origin
	Managers *yamlnode.Node `json:"managers" is:"array" items:"string"`
	Owner    *kindSpec      `json:"owner"`
}

// compileAdopt compiles the adopt option, which is a boolean or an adoptSpec.
func (a *actionCompiler) compileAdopt(option *yamlnode.Node) {
	child := a.action.Child
	if option.JSONType() != "object" {
		child.Adopt = option.IsTrue()
		return
	}
	child.Adopt = true
	spec := validate.Decode[adoptSpec](a.Validator, option, "adopt")
	for _, manager := range spec.Managers.List() {
		if a.Literal(manager, "a field manager") {
			child.AdoptManagers = append(child.AdoptManagers, manager.Str())
		}
	}
	if spec.Owner != nil {
		child.AdoptOwner = a.ParseKind(spec.Owner.APIVersion, spec.Owner.Kind).GroupKind()
	}
}

// AdoptsFrom reports whether the action may take an object from a controller owner of a kind.
func (c *Child) AdoptsFrom(owner schema.GroupKind) bool {
	return !owner.Empty() && owner == c.AdoptOwner
}
