package objects

import (
	"context"
	"fmt"
)

// RollOut reports all the replicas of a Deployment as available, as its controller would.
func (c *Client) RollOut(ctx context.Context, ref string) error {
	deployment, err := c.Get(ctx, ref)
	if err != nil {
		return err
	}
	_, err = c.Patch(ctx, ref, statusOf(deployment, true), "status")
	return err
}

// statusOf returns the patch with which the controller of a Deployment would report on its present generation.
func statusOf(deployment Object, available bool) string {
	replicas := Field(deployment, "spec.replicas")
	ready, condition, progress := replicas, `"True"`, "NewReplicaSetAvailable"
	if !available {
		ready, condition, progress = "0", `"False"`, "ReplicaSetUpdated"
	}
	return fmt.Sprintf(`
status:
  observedGeneration: %[1]d
  replicas: %[2]s
  updatedReplicas: %[2]s
  readyReplicas: %[3]s
  availableReplicas: %[3]s
  conditions:
    - {type: Available, status: %[4]s, reason: MinimumReplicasAvailable}
    - {type: Progressing, status: "True", reason: %[5]s}
`, deployment.GetGeneration(), replicas, ready, condition, progress)
}
