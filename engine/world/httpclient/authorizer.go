package httpclient

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/utils/lru"

	"windvane.dev/windvane/engine/object/redact"
	"windvane.dev/windvane/engine/world"
)

const (
	// maxTenants is how many tenants have tokens cached, and maxTokens how many each of them, or the platform, has.
	maxTenants = 4096
	maxTokens  = 1024
	// fetchPause is how long a failure to get a token is believed, and how long a token that has replaced a refused
	// one is kept whatever the service says. Without it, each object would ask the token endpoint in turn.
	fetchPause = 10 * time.Second
	// minHiddenToken is the length below which a token may occur in a response by chance.
	minHiddenToken = 16
)

// SendFunc makes one HTTP request.
type SendFunc = func(context.Context, world.Request) (world.Response, error)

// Authorizer adds OAuth2 access tokens to requests, and keeps the tokens in memory. It is safe for concurrent use.
type Authorizer struct {
	send SendFunc
	now  func() time.Time

	mu sync.Mutex
	// tenants holds a cache of tokenSlots for each tenant, so that none can use or evict the tokens of another.
	tenants *lru.Cache
}

// tokenSlot holds the outcome of the last token request with one set of credentials.
type tokenSlot struct {
	// lock is held while the other fields are read or written, which includes the time of a token request.
	lock  chan struct{}
	token string
	err   error
	// renewAt is when the outcome expires. Before keepUntil, a 401 does not make it expire.
	renewAt, keepUntil time.Time
}

// NewAuthorizer returns an Authorizer that makes all requests, those for tokens too, with send.
func NewAuthorizer(send SendFunc, now func() time.Time) *Authorizer {
	return &Authorizer{send: send, now: now, tenants: lru.New(maxTenants)}
}

// Send makes a request. If the service answers 401 to its token, it makes the request once more with a new one.
func (a *Authorizer) Send(ctx context.Context, request world.Request) (world.Response, error) {
	if request.OAuth2 == nil {
		return a.send(ctx, request)
	}
	token, err := a.token(ctx, request, "")
	if err != nil {
		return world.Response{}, err
	}
	response, err := a.sendWith(ctx, request, token)
	// A service that has redirected a write may have carried it out.
	mayHaveWritten := response.Redirected && request.Method != http.MethodGet && request.Method != http.MethodHead
	if err != nil || response.Status != http.StatusUnauthorized || mayHaveWritten {
		return response, err
	}
	renewed, err := a.token(ctx, request, token)
	if err != nil || renewed == token {
		return response, err
	}
	return a.sendWith(ctx, request, renewed)
}

func (a *Authorizer) sendWith(ctx context.Context, request world.Request, token string) (world.Response, error) {
	header := http.Header{}
	maps.Copy(header, request.Header)
	header.Set("Authorization", "Bearer "+token)
	request.Header, request.OAuth2 = header, nil
	response, err := a.send(ctx, request)
	return withoutToken(response, token), err
}

// withoutToken masks a token that a response echoes, so that no rule can save or show it.
func withoutToken(response world.Response, token string) world.Response {
	if len(token) < minHiddenToken {
		return response
	}
	if bytes.Contains(response.Body, []byte(token)) {
		response.Body = bytes.ReplaceAll(response.Body, []byte(token), []byte(redact.Placeholder))
	}
	response.Header = response.Header.Clone()
	for _, values := range response.Header {
		for i, value := range values {
			values[i] = strings.ReplaceAll(value, token, redact.Placeholder)
		}
	}
	return response
}

// token returns the token for a request. refused is the one to which the service has just answered 401, or "".
func (a *Authorizer) token(ctx context.Context, request world.Request, refused string) (string, error) {
	slot := a.slotFor(request)
	timeout := time.NewTimer(cmp.Or(request.Timeout, defaultTimeout))
	defer timeout.Stop()
	select {
	case slot.lock <- struct{}{}:
		defer func() { <-slot.lock }()
	case <-timeout.C:
		return "", noToken(errors.New("the token endpoint has not answered yet"))
	case <-ctx.Done():
		return "", ctx.Err()
	}
	replaces := refused != "" && refused == slot.token && !a.now().Before(slot.keepUntil)
	if !replaces && a.now().Before(slot.renewAt) {
		return slot.token, slot.err
	}
	token, lifetime, err := fetchToken(ctx, a.send, request)
	if ctx.Err() != nil {
		return "", ctx.Err() // The end of one pass says nothing about the token endpoint.
	}
	// A token is renewed a little early, so that it does not expire on its way to the service.
	slot.token, slot.err, slot.renewAt = token, nil, a.now().Add(lifetime-min(lifetime/10, time.Minute))
	if err != nil {
		slot.err, slot.renewAt = noToken(err), a.now().Add(fetchPause)
	}
	if replaces {
		slot.keepUntil = a.now().Add(fetchPause)
	}
	return slot.token, slot.err
}

func noToken(err error) error {
	return &world.CredentialsError{Err: fmt.Errorf("cannot get an OAuth2 token: %w", err)}
}

// slotFor returns the slot of the requests that would make the same token request as this one, for the same tenant.
func (a *Authorizer) slotFor(request world.Request) *tokenSlot {
	key := sha256.Sum256(fmt.Appendf(nil, "%#v %#v %q", *request.OAuth2, request.ClientCert, request.CA))
	a.mu.Lock()
	defer a.mu.Unlock()
	slots := getOrAdd(a.tenants, request.Tenant, func() *lru.Cache { return lru.New(maxTokens) })
	return getOrAdd(slots, key, func() *tokenSlot { return &tokenSlot{lock: make(chan struct{}, 1)} })
}

func getOrAdd[V any](cache *lru.Cache, key lru.Key, create func() V) V {
	if value, found := cache.Get(key); found {
		return value.(V)
	}
	value := create()
	cache.Add(key, value)
	return value
}
