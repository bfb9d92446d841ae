// Package kube talks to a Kubernetes API server in raw JSON: requests,
// discovery, schemas and access reviews. It decodes no object and limits no
// rate, and leaves TLS, credentials and HTTP/2 health checks to client-go.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

const (
	defaultTimeout = 30 * time.Second
	pingTimeout    = 10 * time.Second
)

// Client reaches one cluster with one identity. It is safe for concurrent use.
type Client struct {
	config    *rest.Config
	transport http.RoundTripper
	// watches is HTTP/1.1, on which an event costs a third less CPU. It has no
	// health check, so a watcher must notice silence itself.
	watches http.RoundTripper
	server  url.URL
	timeout time.Duration
	// user is whom the client impersonates, or empty.
	user    string
	catalog *catalog
}

// New makes a client. It sends no request. The configuration's Timeout, if it
// has one, replaces the 30 seconds that Do allows.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.DisableCompression = true
	config.UserAgent = cmp.Or(config.UserAgent, "windvane")
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("the API server's address: %w", err)
	}
	server.Path, server.RawPath = strings.TrimSuffix(server.Path, "/"), ""
	plain := rest.CopyConfig(config)
	plain.NextProtos = []string{"http/1.1"}
	transport, err := rest.TransportFor(config)
	watches, watchesErr := rest.TransportFor(plain)
	if err = cmp.Or(err, watchesErr); err != nil {
		return nil, fmt.Errorf("the credentials for %s: %w", server.Host, err)
	}
	c := &Client{config: config, transport: transport, watches: watches, server: *server, timeout: cmp.Or(config.Timeout, defaultTimeout)}
	c.catalog = newCatalog(c)
	return c, nil
}

// As gives a client that impersonates a user, such as
// "system:serviceaccount:NAMESPACE:NAME", for whom the server adds the
// account's groups. It shares this client's connections, discovery and schemas.
func (c *Client) As(user string) (*Client, error) {
	if user == "" {
		return nil, errors.New("the user to impersonate has no name")
	}
	other := *c
	other.user = user
	return &other, nil
}

// Config gives a copy of the configuration that the client acts with.
func (c *Client) Config() *rest.Config {
	config := rest.CopyConfig(c.config)
	if c.user != "" {
		config.Impersonate = rest.ImpersonationConfig{UserName: c.user}
	}
	return config
}

// Ping checks that the server answers and accepts the credentials. Its error is one line.
func (c *Client) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	_, err := c.fetch(ctx, call{method: http.MethodGet, path: "/api"})
	var refusal *apierrors.StatusError
	switch {
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		return fmt.Errorf("the API server at %s does not accept the credentials: %w", c.address(), err)
	case errors.As(err, &refusal):
		return fmt.Errorf("the API server at %s is not ready: %w", c.address(), err)
	}
	return err
}

func (c *Client) address() string { return c.server.Scheme + "://" + c.server.Host }
