package rules

type createVerb struct {
	Create *node `json:"create" is:"object,string" doc:"Manifest of a child that is made whenever it is absent, and never updated."`
	childOptions
}

func (v createVerb) compile(c *compiler, s *step) {
	c.keepChild(s, v.Create, v.childOptions, &Child{Once: true})
}
