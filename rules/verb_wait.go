package rules

type waitVerb struct {
	Wait    *node `json:"wait" is:"string,boolean" doc:"Expression. Ends the pass as Waiting until it is true."`
	Message *node `json:"message" is:"string" doc:"Template of what the pass waits for."`
}

func (v waitVerb) compile(c *compiler, s *step) {
	s.action.Wait = &Wait{
		Until:   c.expression(v.Wait, s.underVerb()).expression,
		Message: c.text(v.Message, s.in.at("message").shownIn("the message of a wait")),
	}
}
