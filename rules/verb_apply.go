package rules

type applyVerb struct {
	Apply *node `json:"apply" is:"object,string" doc:"Manifest of a child to keep as written."`
	childOptions
	Update   *node `json:"update" is:"string,boolean" doc:"Expression. While it is false, an existing child is kept but not written."`
	Recreate *node `json:"recreate" is:"boolean" doc:"Delete the child and make it again when the server refuses a change as immutable."`
}

func (v applyVerb) compile(c *compiler, s *step) {
	c.keepChild(s, v.Apply, v.childOptions, &Child{Update: c.expression(v.Update, s.in.at("update")).expression, Recreate: v.Recreate.isTrue()})
}
