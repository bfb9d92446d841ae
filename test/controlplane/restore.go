package controlplane

import (
	"context"
	"encoding/base64"
	"fmt"
)

// Restore writes an object's JSON directly to etcd, as restoring a snapshot would. Unlike a create, this preserves the
// UID. The key has the form "secrets/NAMESPACE/NAME", or "GROUP/PLURAL/NAMESPACE/NAME" for a custom resource.
func (c *ControlPlane) Restore(ctx context.Context, key string, object []byte) error {
	encode := base64.StdEncoding.EncodeToString
	_, err := c.callEtcd(ctx, "put",
		fmt.Sprintf(`{"key":%q,"value":%q}`, encode([]byte("/registry/"+key)), encode(object)))
	return err
}
