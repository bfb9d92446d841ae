package rules

type logVerb struct {
	Log *node `json:"log" is:"string" doc:"Template of a line for the engine's log."`
}

func (v logVerb) compile(c *compiler, s *step) {
	s.action.Announce = &Announce{Log: true, Message: c.text(v.Log, s.underVerb().shownIn("the message of a log"))}
}
