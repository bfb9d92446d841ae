package rules

type failVerb struct {
	Fail *node `json:"fail" is:"string" doc:"Template of a message. Ends the pass as Failed, with no retry until its inputs change."`
}

func (v failVerb) compile(c *compiler, s *step) {
	s.action.Fail = c.text(v.Fail, s.underVerb().shownIn("the message of a fail"))
}
