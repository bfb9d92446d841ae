package harness

import (
	"encoding/json"
	"fmt"

	"windvane.dev/windvane/test/objects"
)

// RolloutStatus is what `windvane rollout status -o json` prints.
type RolloutStatus struct {
	State, Message, Stable string
	Rollout                struct {
		Candidate, Phase, Reason         string
		Step, Objects, Moved, NotHealthy int
	}
}

// RunDeployments starts a stand-in for the Deployment controller in $NS, which ends with the test.
func (h *Test) RunDeployments() *objects.Deployments {
	deployments, stop := h.Client.RunDeployments(h.Context())
	h.t.Cleanup(stop)
	return deployments
}

// Windvane runs a command for the engine's instance.
func (e *Engine) Windvane(args ...string) Result {
	e.h.t.Helper()
	return e.h.Windvane(append(args, "--instance", e.Instance, "-n", e.Namespace)...)
}

// AwaitRollout waits until a rule's rollout is in a phase, with this many objects moved. The empty phase is no rollout.
func (e *Engine) AwaitRollout(rule, phase string, moved int) (status RolloutStatus) {
	e.h.t.Helper()
	e.h.Eventually("the rollout of rule "+rule, func() error {
		result := e.Windvane("rollout", "status", rule, "-o", "json")
		status = RolloutStatus{}
		if err := json.Unmarshal([]byte(result.Stdout), &status); err != nil {
			return fmt.Errorf("%w: %s", err, result.Stderr)
		}
		if status.Rollout.Phase != phase || status.Rollout.Moved != moved {
			return fmt.Errorf("it is %+v, and not %s with %d moved", status, phase, moved)
		}
		return nil
	})
	return status
}
