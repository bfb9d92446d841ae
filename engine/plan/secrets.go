package plan

import (
	"context"
	"errors"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world"
)

// deniesSecrets reports whether an error says that the user may not read Secrets. The role of rbac --reader does not
// allow that, so a plan shows what it can without them.
func deniesSecrets(err error) bool {
	denied, isDenied := errors.AsType[*kube.DeniedError](err)
	return isDenied && denied.Permission.Group == "" && denied.Permission.Resource == "secrets"
}

// unknownSecrets is a reader for which a Secret that the user may not read is unknown, and no failure of the rule.
type unknownSecrets struct{ world.Reader }

// Get implements world.Reader.
func (r unknownSecrets) Get(
	ctx context.Context, ref object.Ref, as world.Identity, subresource string,
) (*object.Object, error) {
	o, err := r.Reader.Get(ctx, ref, as, subresource)
	if deniesSecrets(err) {
		return nil, &world.UnavailableError{Err: err}
	}
	return o, err
}
