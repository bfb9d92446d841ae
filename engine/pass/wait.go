package pass

// wait ends the pass as Waiting until its expression holds for every item.
func (p *pass) wait(s *step) {
	s.each(func(e *env) error {
		over, err := s.Wait.Until.Bool(e)
		if over || err != nil {
			return err
		}
		if s.Wait.Message == nil {
			return stopf(Waiting, "waiting for %s", s.Wait.Until)
		}
		message, err := s.Wait.Message.RenderText(e)
		if err != nil {
			return prefix("message", err)
		}
		return stopf(Waiting, "%s", message)
	})
}

// fail ends the pass as Failed, with no retry.
func (p *pass) fail(s *step) {
	s.each(func(e *env) error {
		message, err := s.Fail.RenderText(e)
		if err != nil {
			return err
		}
		return stopf(Failed, "%s", message)
	})
}
