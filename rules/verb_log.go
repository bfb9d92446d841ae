package rules

import (
	"windvane.dev/windvane/rules/yamlnode"
)

type logVerb struct {
	Log *yamlnode.Node `json:"log" is:"string"`
}

// Docs implements yamlnode.Documented.
func (*logVerb) Docs() map[string]string {
	return map[string]string{
		"log": "Template of a line for the engine's log.",
	}
}

func (v logVerb) compile(a *actionCompiler) {
	a.action.Announce = &Announce{
		Log:     true,
		Message: a.formulas.text(v.Log, a.underVerb().shownIn("the message of a log")),
	}
}
