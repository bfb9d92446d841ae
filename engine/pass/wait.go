package pass

import "fmt"

// wait ends the pass as Waiting unless the action's condition is true.
func (r *actionRunner) wait(run *actionRun) {
	run.each(func(e *env) error {
		over, err := run.Wait.Until.Bool(e)
		if over || err != nil {
			return err
		}
		message, err := run.waitMessage(e)
		if err != nil {
			return prefix("message", err)
		}
		stop := stopf(Waiting, "%s", message)
		stop.wait = r.noteWait(run.Action, e)
		return stop
	})
}

func (run *actionRun) waitMessage(e *env) (string, error) {
	if run.Wait.Message == nil {
		return fmt.Sprintf("waiting for %s", run.Wait.Until), nil
	}
	return run.Wait.Message.RenderText(e)
}
