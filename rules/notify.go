package rules

// This file compiles the verbs that only say something: wait, fail, log and event.

func (c *compiler) wait(s *step) {
	s.action.Wait = c.expression(s.Wait, s.in.at("wait")).expression
	s.action.Message = c.text(s.Message, s.in.at("message").shownIn("the message of a wait"))
}

// message compiles fail and log.
func (c *compiler) message(s *step) {
	verb := string(s.action.Verb)
	s.action.Message = c.text(s.body(), s.in.at(verb).shownIn("the message of a "+verb))
}

func (c *compiler) event(s *step) {
	spec, in := s.Event, s.in.at("event").shownIn("an Event")
	if spec == nil {
		return
	}
	if spec.Type.isLiteral() {
		c.oneOf(spec.Type, "type", []string{"Normal", "Warning"})
	}
	s.action.EventType = c.text(spec.Type, in.at("type"))
	s.action.EventReason = c.text(spec.Reason, in.at("reason"))
	s.action.Message = c.text(spec.Message, in.at("message"))
}
