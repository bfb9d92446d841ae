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
	"strings"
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
	// maxPools is how many connection pools are kept. Each CA bundle and client certificate needs its own.
	maxPools = 64
)

// Client sends requests, and reuses connections. It is safe for concurrent use.
type Client struct {
	// guard returns an error for an address that a computed host may not have. A host is computed if it comes from an
	// object, and not from the rule's text.
	guard func(host string) error

	mu    sync.Mutex
	pools *lru.Cache
}

// pool identifies a connection pool. Requests share connections only if they trust the same CAs, have the same client
// certificate, and are guarded alike.
type pool struct {
	clientCert world.KeyPair
	ca         string
	guarded    bool
}

// New returns a client that honours HTTP_PROXY, HTTPS_PROXY and NO_PROXY.
func New() *Client {
	return &Client{guard: checkHost, pools: lru.NewWithEvictionFunc(maxPools, func(_ lru.Key, client any) {
		client.(*http.Client).CloseIdleConnections()
	})}
}

// Send makes one request. Any HTTP status is a response, not an error. An error names the host, but never the URL's
// path, query or user, nor a header's value, because those may hold secrets.
func (c *Client) Send(ctx context.Context, request world.Request) (world.Response, error) {
	timeout := cmp.Or(request.Timeout, defaultTimeout)
	timedOut := fmt.Errorf("no whole reply within %s: %w", timeout, context.DeadlineExceeded)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timedOut)
	defer cancel()
	outgoing, err := prepare(ctx, request)
	if err != nil {
		return world.Response{}, err
	}
	connections := pool{clientCert: request.ClientCert, ca: request.CA, guarded: request.ComputedHost}
	response, err := c.exchange(outgoing, connections)
	if err != nil {
		return world.Response{}, fmt.Errorf("%s to %s: %w", outgoing.Method, outgoing.URL.Host,
			cmp.Or(context.Cause(ctx), sanitize(err)))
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
		// With a proxy, checkDial sees only the proxy's address, so a literal address in the URL is checked here too.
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
		return world.Response{}, safeError(fmt.Sprintf("the reply is over the limit of %d MiB", maxReply>>20))
	}
	// A redirect to https, or to the same path with a trailing slash, leads to what was asked for.
	moved := strings.TrimRight(response.Request.URL.Path, "/") != strings.TrimRight(request.URL.Path, "/")
	redirected := moved || response.Request.Method != request.Method
	return world.Response{Status: response.StatusCode, Header: response.Header, Body: body, Redirected: redirected}, err
}

func (c *Client) client(p pool) (*http.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if client, ok := c.pools.Get(p); ok {
		return client.(*http.Client), nil
	}
	dialer := &net.Dialer{Timeout: 30 * time.Second}
	tlsConfig := &tls.Config{MinVersion: tls.VersionTLS12}
	if p.guarded {
		dialer.Control = c.checkDial
	}
	if p.ca != "" {
		tlsConfig.RootCAs = x509.NewCertPool()
		if !tlsConfig.RootCAs.AppendCertsFromPEM([]byte(p.ca)) {
			return nil, safeError("ca holds no PEM certificate")
		}
	}
	if p.clientCert != (world.KeyPair{}) {
		certificate, err := tls.X509KeyPair([]byte(p.clientCert.Cert), []byte(p.clientCert.Key))
		if err != nil {
			return nil, &world.CredentialsError{Err: errors.New("clientCert: cert and key must be a pair, in unencrypted PEM")}
		}
		tlsConfig.Certificates = []tls.Certificate{certificate}
	}
	client := &http.Client{CheckRedirect: checkRedirect, Transport: &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            dialer.DialContext,
		TLSClientConfig:        tlsConfig,
		TLSHandshakeTimeout:    30 * time.Second,
		MaxIdleConns:           256,
		MaxIdleConnsPerHost:    64,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}}
	c.pools.Add(p, client)
	return client, nil
}

// safeError is an error that this package creates, and whose text is therefore safe to show.
type safeError string

func (r safeError) Error() string { return string(r) }

// sanitize reduces an error to the parts that are known to quote neither the request nor the response, which may echo
// the request's secrets.
func sanitize(err error) error {
	var (
		own         safeError
		credentials *world.CredentialsError
		network     *net.OpError
		certificate *tls.CertificateVerificationError
	)
	switch {
	case errors.As(err, &own):
		return own
	case errors.As(err, &credentials):
		return credentials
	case errors.As(err, &network):
		// The source address is left out, because its random port would make each attempt look like a new error.
		return &net.OpError{Op: network.Op, Net: network.Net, Addr: network.Addr, Err: network.Err}
	case errors.As(err, &certificate):
		return certificate
	case errors.Is(err, http.ErrSchemeMismatch), errors.As(err, new(tls.RecordHeaderError)):
		return safeError("the server does not speak https")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return safeError("the server closed the connection before a whole reply")
	}
	return safeError("the server, or a proxy on the way, gave no valid HTTP reply")
}
