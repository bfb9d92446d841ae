package live

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object/marks"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/fields"
)

// tenantRelease returns the one write that the engine makes as itself for a tenant rule, or nil. If the rule's account
// has lost the permission to take the rule's finalizer off, the engine takes that off, and changes nothing else.
func (c *Client) tenantRelease(patch world.Patch, refusal error) (body []byte) {
	pool, target := c.cache.group.pool, patch.Target
	denied, isDenied := errors.AsType[*kube.DeniedError](refusal)
	if !isDenied || !denied.ByAuthorizer() || pool.Tenant() == "" || patch.As != world.AsEngine {
		return nil
	}
	wanted, setsFinalizers := fields.Path{"metadata", "finalizers"}.Get(patch.Body).([]any)
	remaining := slices.DeleteFunc(slices.Clone(target.Finalizers), func(name string) bool {
		return marks.IsTenantFinalizer(name, pool.Instance, pool.Tenant()) && !slices.Contains(wanted, any(name))
	})
	if !setsFinalizers || len(remaining) == len(target.Finalizers) || target.Namespace != pool.Tenant() {
		return nil
	}
	release := map[string]any{"metadata": map[string]any{"finalizers": remaining}}
	body, _ = json.Marshal(withPreconditions(release, target.UID, target.ResourceVersion)) // It holds only strings.
	return body
}
