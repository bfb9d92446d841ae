package rules

import (
	"windvane.dev/windvane/rules/yamlnode"
)

type eventVerb struct {
	Event *eventSpec `json:"event"`
}

// Docs implements yamlnode.Documented.
func (*eventVerb) Docs() map[string]string {
	return map[string]string{
		"event": "A Kubernetes Event on the object.",
	}
}

type eventSpec struct {
	yamlnode.Origin
	Type    *yamlnode.Node `json:"type" is:"string"`
	Reason  *yamlnode.Node `json:"reason" is:"string" required:"true"`
	Message *yamlnode.Node `json:"message" is:"string" required:"true"`
}

// Docs implements yamlnode.Documented.
func (*eventSpec) Docs() map[string]string {
	return map[string]string{
		"type":    "Template of Normal or Warning. Default: Normal.",
		"reason":  "Template of one word in UpperCamelCase.",
		"message": "Template of the text.",
	}
}

func (v eventVerb) compile(a *actionCompiler) {
	spec, in := v.Event, a.underVerb().shownIn("an Event")
	if spec == nil {
		return
	}
	if spec.Type.IsLiteral() {
		a.OneOf(spec.Type, "type", []string{"Normal", "Warning"})
	}
	a.action.Announce = &Announce{
		Type:    a.formulas.text(spec.Type, in.at("type")),
		Reason:  a.formulas.text(spec.Reason, in.at("reason")),
		Message: a.formulas.text(spec.Message, in.at("message")),
	}
}
