package pass

// wait runs a wait action.
func (r *actionRunner) wait(run *actionRun) { run.each(run.wait) }

// wait ends the pass as Waiting unless the action's condition is true.
func (run *actionRun) wait(e *env) error {
	if over, err := run.Wait.Until.Bool(e); over || err != nil {
		return err
	}
	if run.Wait.Message == nil {
		return stopf(Waiting, "waiting for %s", run.Wait.Until)
	}
	message, err := run.Wait.Message.RenderText(e)
	if err != nil {
		return prefix("message", err)
	}
	return stopf(Waiting, "%s", message)
}
