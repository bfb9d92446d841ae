package controlplane

import (
	"context"
	"encoding/base64"
	"fmt"
)

// Restore stores an object's JSON in etcd, as the restore of a snapshot would.
// Unlike a create, that keeps its UID. The key is such as "secrets/NAMESPACE/NAME",
// or "GROUP/PLURAL/NAMESPACE/NAME" for a custom resource.
func (c *ControlPlane) Restore(ctx context.Context, key string, object []byte) error {
	encode := base64.StdEncoding.EncodeToString
	_, err := c.callEtcd(ctx, "put", fmt.Sprintf(`{"key":%q,"value":%q}`, encode([]byte("/registry/"+key)), encode(object)))
	return err
}
