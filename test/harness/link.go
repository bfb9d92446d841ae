package harness

import (
	"strings"
	"time"

	"k8s.io/client-go/tools/clientcmd/api"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/relay"
)

// Far is the round trip to an API server in another region.
const Far = 50 * time.Millisecond

// Link is a relay in front of the API server, which adds a delay and counts bytes.
type Link struct {
	*relay.Relay
	// User is the test's User, with a kubeconfig that points at the relay.
	User controlplane.Identity
}

// UseLink starts a Link, and routes all engines and commands that are created later through it.
func (h *Test) UseLink(roundTrip time.Duration) *Link {
	h.t.Helper()
	link := h.NewLink(roundTrip)
	h.User = link.User
	return link
}

// NewLink starts a Link. To route an engine through it, set engine.User = link.User.
func (h *Test) NewLink(roundTrip time.Duration) *Link {
	h.t.Helper()
	started, err := relay.Start(strings.TrimPrefix(h.User.Config.Host, "https://"), roundTrip)
	h.Must(err)
	h.t.Cleanup(started.Close)
	user, err := h.Cluster.Reconfigured(h.User, func(c *api.Cluster) { c.Server = "https://" + started.Address() })
	h.Must(err)
	return &Link{Relay: started, User: user}
}

// DisableCompression sets disable-compression in the kubeconfig of all engines and commands that are created later.
func (h *Test) DisableCompression() {
	h.t.Helper()
	var err error
	h.User, err = h.Cluster.Reconfigured(h.User, func(c *api.Cluster) { c.DisableCompression = true })
	h.Must(err)
}
