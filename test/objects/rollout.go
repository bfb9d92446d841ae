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
	_, err = c.Patch(ctx, ref, fmt.Sprintf(`
status:
  observedGeneration: %[1]d
  replicas: %[2]s
  updatedReplicas: %[2]s
  readyReplicas: %[2]s
  availableReplicas: %[2]s
  conditions:
    - {type: Available, status: "True", reason: MinimumReplicasAvailable}
    - {type: Progressing, status: "True", reason: NewReplicaSetAvailable}
`, deployment.GetGeneration(), Field(deployment, "spec.replicas")), "status")
	return err
}
