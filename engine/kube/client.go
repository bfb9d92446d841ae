// Package kube connects Windvane to one Kubernetes API server, through client-go.
//
// Client.Dynamic is the usual way to send a request. Client.Do and Client.Stream call its transport directly
// and return raw bytes. They are for the hot path (lists, watches and the writes of a pass), where the engine decodes
// only the fields that its rules read. All of them share one transport, so they retry, time out and fail alike.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"windvane.dev/windvane/engine/kube/concurrency"
	"windvane.dev/windvane/engine/kube/socket"
)

const (
	defaultTimeout = 30 * time.Second
	pingTimeout    = 10 * time.Second
)

// Client reaches one cluster with one identity. It is safe for concurrent use.
type Client struct {
	config *rest.Config
	// base is the transport of the configuration's own identity. Impersonating clients share its connections.
	base apiTransport
	// user is the user that the client impersonates, or empty.
	user string
	// transport is base with that impersonation, and requests is client-go's REST client on it.
	transport apiTransport
	requests  rest.Interface
	catalog   *catalog
}

// New returns a client with connections of its own. It sends no request. The configuration's Timeout, if it is set,
// replaces the default limit of 30 seconds for a request.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = cmp.Or(config.UserAgent, "windvane")
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("the API server's address: %w", err)
	}
	// net/http would send a password in the URL in place of the configured credentials.
	server.User = nil
	server.Path = strings.TrimSuffix(server.Path, "/")

	// apiTransport decides for each request whether to ask for compression.
	http2Config := rest.CopyConfig(config)
	http2Config.DisableCompression = true
	http2Config.Dial = socket.Dial
	http1Config := rest.CopyConfig(http2Config)
	http1Config.Dial = socket.DialForWatches
	http1Config.NextProtos = []string{"http/1.1"}
	http2, err := rest.TransportFor(http2Config)
	http1, http1Err := rest.TransportFor(http1Config)
	if err := cmp.Or(err, http1Err); err != nil {
		return nil, fmt.Errorf("the credentials for %s: %w", server.Host, err)
	}
	base := apiTransport{
		server:       server,
		http2:        http2,
		http1:        http1,
		timeout:      cmp.Or(config.Timeout, defaultTimeout),
		limiter:      concurrency.NewLimiter(),
		mayCompress:  !config.DisableCompression,
		sendsAuditID: new(atomic.Bool),
		warnings:     new(warnings),
	}
	c := &Client{config: config, base: base}
	c.catalog = newCatalog(c)
	return c, c.connect(base)
}

// As returns a client that impersonates a user, such as "system:serviceaccount:NAMESPACE:NAME". The API server adds
// a service account's groups itself. The new client shares this one's connections, discovery cache and schemas.
func (c *Client) As(user string) (*Client, error) { return c.AsWithin(user, "") }

// AsWithin is As for a client that sends no request outside one namespace, whatever the user's permissions are.
// An empty namespace sets no limit.
func (c *Client) AsWithin(user, namespace string) (*Client, error) {
	if user == "" {
		return nil, errors.New("the user to impersonate has no name")
	}
	identity := transport.ImpersonationConfig{UserName: user}
	impersonating := c.base
	impersonating.namespace = namespace
	impersonating.limiter = c.base.limiter.ForOtherUser()
	impersonating.http2 = transport.NewImpersonatingRoundTripper(identity, c.base.http2)
	impersonating.http1 = transport.NewImpersonatingRoundTripper(identity, c.base.http1)
	other := &Client{config: c.config, base: c.base, user: user, catalog: c.catalog}
	return other, other.connect(impersonating)
}

// connect builds the client's REST client on a transport.
func (c *Client) connect(t apiTransport) error {
	config := dynamic.ConfigFor(&rest.Config{
		Host: t.server.String(),
		// There is no client-side rate limit. API Priority and Fairness and each rule's flow settings limit the load.
		QPS: -1,
		// The transport has read the warnings already.
		WarningHandler: rest.NoWarnings{},
	})
	requests, err := rest.UnversionedRESTClientForConfigAndClient(config, &http.Client{Transport: t})
	c.transport, c.requests = t, singleAttempt{requests}
	return err
}

// singleAttempt keeps client-go from repeating a failed GET, because apiTransport has already retried it.
type singleAttempt struct{ rest.Interface }

func (s singleAttempt) Get() *rest.Request { return s.Interface.Get().MaxRetries(0) }

// Config returns a copy of the client's configuration, including the user that it impersonates.
func (c *Client) Config() *rest.Config {
	config := rest.CopyConfig(c.config)
	if c.user != "" {
		config.Impersonate = rest.ImpersonationConfig{UserName: c.user}
	}
	return config
}

// Limiter returns what follows the load of the client's requests, other than lists and watches.
func (c *Client) Limiter() *concurrency.Limiter { return c.transport.limiter }

// CloseIdleConnections closes the connections that no request is using.
func (c *Client) CloseIdleConnections() {
	utilnet.CloseIdleConnectionsFor(c.base.http2)
	utilnet.CloseIdleConnectionsFor(c.base.http1)
}

// Ping checks that the API server responds and accepts the credentials. Its error is one line.
func (c *Client) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	_, err := c.get(ctx, "/api")
	switch {
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		return fmt.Errorf("the API server at %s does not accept the credentials: %w", c.base.address(), err)
	case errors.As(err, new(*apierrors.StatusError)), IsUnknownPath(err):
		return fmt.Errorf("the API server at %s is not ready: %w", c.base.address(), err)
	}
	return err
}

// get returns the body at a path that is not a resource.
func (c *Client) get(ctx context.Context, path string) ([]byte, error) {
	body, err := c.requests.Get().AbsPath(path).DoRaw(ctx)
	return body, c.transportError(ctx, err)
}
