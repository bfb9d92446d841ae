package pass

import "windvane.dev/windvane/engine/world"

// These names forward to package world.
type (
	World            = world.World            //nolint:revive // forwarded
	Identity         = world.Identity         //nolint:revive // forwarded
	ChildScope       = world.ChildScope       //nolint:revive // forwarded
	UnsyncedScope    = world.UnsyncedScope    //nolint:revive // forwarded
	Apply            = world.Apply            //nolint:revive // forwarded
	Patch            = world.Patch            //nolint:revive // forwarded
	Event            = world.Event            //nolint:revive // forwarded
	Request          = world.Request          //nolint:revive // forwarded
	Response         = world.Response         //nolint:revive // forwarded
	UnavailableError = world.UnavailableError //nolint:revive // forwarded
)

const AsRule, AsEngine = world.AsRule, world.AsEngine
