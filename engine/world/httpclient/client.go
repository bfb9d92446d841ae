// Package httpclient sends the requests of http actions.
package httpclient

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/lru"

	"windvane.dev/windvane/engine/world"
)

const (
	defaultTimeout = 10 * time.Second
	maxReply       = 4 << 20
	// maxPools is how many CAs keep their connections between requests.
	maxPools = 64
)

// Client sends requests, and keeps connections for the next. It is safe for concurrent use.
type Client struct {
	// guard judges the addresses of computed hosts.
	guard func(host string) error

	mu    sync.Mutex
	pools *lru.Cache
}

// pool is what requests must agree on to share a connection.
type pool struct {
	ca      string
	guarded bool
}

// New makes a courier. It honours HTTP_PROXY, HTTPS_PROXY and NO_PROXY.
func New() *Client {
	return &Client{guard: checkHost, pools: lru.NewWithEvictionFunc(maxPools, func(_ lru.Key, client any) {
		client.(*http.Client).CloseIdleConnections()
	})}
}

// Send makes one request. Any status is a response. An error names the host,
// and never the URL's path, query or user, nor a header's value.
func (c *Client) Send(ctx context.Context, request world.Request) (world.Response, error) {
	timeout := cmp.Or(request.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no whole reply within %s: %w", timeout, context.DeadlineExceeded))
	defer cancel()
	outgoing, err := prepare(ctx, request)
	if err != nil {
		return world.Response{}, err
	}
	response, err := c.exchange(outgoing, pool{ca: request.CA, guarded: request.ComputedHost})
	if err != nil {
		return world.Response{}, fmt.Errorf("%s to %s: %w", outgoing.Method, outgoing.URL.Host, cmp.Or(context.Cause(ctx), discreet(err)))
	}
	return response, nil
}

func prepare(ctx context.Context, request world.Request) (*http.Request, error) {
	outgoing, err := http.NewRequestWithContext(ctx, request.Method, request.URL, bytes.NewReader(request.Body))
	if err != nil || outgoing.URL.Hostname() == "" || outgoing.URL.Scheme != "http" && outgoing.URL.Scheme != "https" {
		return nil, apierrors.NewBadRequest("the request needs a valid method and an http or https URL with a host")
	}
	outgoing.Header.Set("User-Agent", "windvane")
	for name, values := range request.Header {
		outgoing.Header[http.CanonicalHeaderKey(name)] = values
		for _, value := range values {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return nil, apierrors.NewBadRequest(fmt.Sprintf("the header %q has a character that HTTP does not allow", name))
			}
		}
	}
	outgoing.Host = cmp.Or(outgoing.Header.Get("Host"), outgoing.Host)
	return outgoing, nil
}

func (c *Client) exchange(request *http.Request, p pool) (world.Response, error) {
	if p.guarded {
		// A proxy dials by itself, so an address that the URL spells out is judged here too.
		if err := c.guard(request.URL.Hostname()); err != nil {
			return world.Response{}, err
		}
	}
	client, err := c.client(p)
	if err != nil {
		return world.Response{}, err
	}
	response, err := client.Do(request)
	if err != nil {
		return world.Response{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	if len(body) > maxReply {
		return world.Response{}, refusal(fmt.Sprintf("the reply is over the limit of %d MiB", maxReply>>20))
	}
	return world.Response{Status: response.StatusCode, Header: response.Header, Body: body}, err
}

func (c *Client) client(p pool) (*http.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if client, ok := c.pools.Get(p); ok {
		return client.(*http.Client), nil
	}
	dialer, security := &net.Dialer{Timeout: 30 * time.Second}, &tls.Config{MinVersion: tls.VersionTLS12}
	if p.guarded {
		dialer.Control = c.checkDial
	}
	if p.ca != "" {
		security.RootCAs = x509.NewCertPool()
		if !security.RootCAs.AppendCertsFromPEM([]byte(p.ca)) {
			return nil, refusal("ca holds no PEM certificate")
		}
	}
	client := &http.Client{CheckRedirect: checkRedirect, Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext,
		TLSClientConfig: security, TLSHandshakeTimeout: 30 * time.Second,
		MaxIdleConns: 256, MaxIdleConnsPerHost: 64, IdleConnTimeout: 90 * time.Second, MaxResponseHeaderBytes: 1 << 20,
		ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}}
	c.pools.Add(p, client)
	return client, nil
}

// refusal is an error of the courier's own, whose text is safe to show.
type refusal string

func (r refusal) Error() string { return string(r) }

// discreet keeps of an error what is known to quote neither the request nor
// the reply, which may echo it.
func discreet(err error) error {
	var (
		own         refusal
		network     *net.OpError
		certificate *tls.CertificateVerificationError
	)
	switch {
	case errors.As(err, &own):
		return own
	case errors.As(err, &network):
		// The local port would make each attempt a distinct error.
		return &net.OpError{Op: network.Op, Net: network.Net, Addr: network.Addr, Err: network.Err}
	case errors.As(err, &certificate):
		return certificate
	case errors.Is(err, http.ErrSchemeMismatch), errors.As(err, new(tls.RecordHeaderError)):
		return refusal("the server does not speak https")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return refusal("the server closed the connection before a whole reply")
	}
	return refusal("the server, or a proxy on the way, gave no valid HTTP reply")
}
