package runner

import (
	"testing"
	"time"

	"windvane.dev/windvane/engine/pass"
)

func TestTheApprovalOfARevisionEndsForAnObjectThatKeepsFailing(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	approval := revisionApproval{given: true}
	for _, step := range []struct {
		reason pass.Reason
		after  time.Duration
		covers bool
	}{
		{reason: pass.Throttled, after: 10 * approvalTime, covers: true},
		{reason: pass.Failed, after: approvalTime / 2, covers: true},
		{reason: pass.Failed, after: approvalTime / 2},
	} {
		approval.notePass(pass.Report{Result: pass.Result{Reason: step.reason}}, now)
		now = now.Add(step.after)
		if approval.covers(now) != step.covers {
			t.Fatalf("wrong answer at %+v", step)
		}
	}
}
