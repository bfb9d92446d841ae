package rules

type eventVerb struct {
	Event *eventSpec `json:"event" doc:"A Kubernetes Event on the object."`
}

type eventSpec struct {
	origin
	Type    *node `json:"type" is:"string" doc:"Template of Normal or Warning. Default: Normal."`
	Reason  *node `json:"reason" is:"string" required:"true" doc:"Template of one word in UpperCamelCase."`
	Message *node `json:"message" is:"string" required:"true" doc:"Template of the text."`
}

func (v eventVerb) compile(c *compiler, s *step) {
	spec, in := v.Event, s.underVerb().shownIn("an Event")
	if spec == nil {
		return
	}
	if spec.Type.isLiteral() {
		c.oneOf(spec.Type, "type", []string{"Normal", "Warning"})
	}
	s.action.Announce = &Announce{
		Type:    c.text(spec.Type, in.at("type")),
		Reason:  c.text(spec.Reason, in.at("reason")),
		Message: c.text(spec.Message, in.at("message")),
	}
}
