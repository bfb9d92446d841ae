package rules

type deleteVerb struct {
	Delete *node `json:"delete" is:"string" doc:"Expression. The object or list to delete."`
	Evict  *node `json:"evict" is:"boolean" doc:"Evict Pods, which honours disruption budgets."`
}

func (v deleteVerb) compile(c *compiler, s *step) {
	s.action.Delete = &Delete{Evict: v.Evict.isTrue()}
	c.target(s, v.Delete, s.underVerb(), nil)
}
