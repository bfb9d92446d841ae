package rules

import (
	"windvane.dev/windvane/rules/yamlnode"
)

type waitVerb struct {
	Wait    *yamlnode.Node `json:"wait" is:"string,boolean"`
	Message *yamlnode.Node `json:"message" is:"string"`
	Timeout *yamlnode.Node `json:"timeout" is:"string,number"`
}

// Docs implements yamlnode.Documented.
func (*waitVerb) Docs() map[string]string {
	return map[string]string{
		"wait":    "Expression. Ends the pass as Waiting until it is true.",
		"message": "Template of what the pass waits for.",
		"timeout": "After this long the result is Stalled instead of Waiting, and the wait goes on. Default: never.",
	}
}

func (v waitVerb) compile(a *actionCompiler) {
	a.action.Wait = &Wait{
		Until:   a.formulas.expression(v.Wait, a.underVerb()).expression,
		Message: a.formulas.text(v.Message, a.in.at("message").shownIn("the message of a wait")),
		Timeout: a.ParseDuration(v.Timeout, "timeout"),
	}
}
