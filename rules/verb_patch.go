package rules

type patchVerb struct {
	Patch *node `json:"patch" is:"object,string" doc:"Fields to set on target."`
	targetOption
	subresourceOption
	Revert *node `json:"revert" is:"boolean" doc:"Put back what the patch overwrote, once it no longer applies."`
}

func (v patchVerb) compile(c *compiler, s *step) {
	if v.Revert.isTrue() && s.in.path[0] != varActions {
		c.errorf(s.yaml.keyAt("revert"), "revert works only under actions, where each pass says whether the patch still applies").suggest("remove it")
	}
	c.setFields(s, v.Patch, v.Target, &Patch{Subresource: v.Subresource.str(), Revert: v.Revert.isTrue()})
}
