package rules

import (
	"windvane.dev/windvane/rules/yamlnode"
)

type deleteVerb struct {
	Delete *yamlnode.Node `json:"delete" is:"string"`
	Evict  *yamlnode.Node `json:"evict" is:"boolean"`
}

// Docs implements yamlnode.Documented.
func (*deleteVerb) Docs() map[string]string {
	return map[string]string{
		"delete": "Expression. The object or list to delete.",
		"evict":  "Evict Pods, which honours disruption budgets.",
	}
}

func (v deleteVerb) compile(a *actionCompiler) {
	a.action.Delete = &Delete{Evict: v.Evict.IsTrue()}
	a.compileTarget(v.Delete, a.underVerb(), nil)
}
