package rules

import (
	"windvane.dev/windvane/rules/yamlnode"
)

type failVerb struct {
	Fail *yamlnode.Node `json:"fail" is:"string"`
}

// Docs implements yamlnode.Documented.
func (*failVerb) Docs() map[string]string {
	return map[string]string{
		"fail": "Template of a message. Ends the pass as Failed, with no retry until its inputs change.",
	}
}

func (v failVerb) compile(a *actionCompiler) {
	a.action.Fail = a.formulas.text(v.Fail, a.underVerb().shownIn("the message of a fail"))
}
