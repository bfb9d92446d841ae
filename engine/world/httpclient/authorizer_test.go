package httpclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"windvane.dev/windvane/engine/world"
)

// tokenService gives out numbered tokens at /token. Elsewhere it echoes the token, and refuses the revoked ones.
type tokenService struct {
	*Authorizer
	client                  *Client
	request                 world.Request
	issued, revoked, second atomic.Int64
	// tokenReply, if set, answers in place of a token.
	tokenReply http.HandlerFunc
}

const tokenFormat = "access-token-number-%d"

func newTokenService(t *testing.T) *tokenService {
	s := &tokenService{client: New()}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.Authorizer = NewAuthorizer(s.client.Send, func() time.Time { return time.Unix(s.second.Load(), 0) })
	s.request = world.Request{Method: http.MethodPut, URL: server.URL + "/api", Timeout: time.Minute,
		OAuth2: &world.OAuth2{TokenURL: server.URL + "/token?hidden", ClientID: "me", ClientSecret: "hidden"}}
	return s
}

func (s *tokenService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if r.URL.Path == "/token" {
		if number := s.issued.Add(1); s.tokenReply == nil {
			_, _ = fmt.Fprintf(w, `{"access_token": "`+tokenFormat+`", "expires_in": 100}`, number)
		} else {
			s.tokenReply(w, r)
		}
		return
	}
	var number int64
	_, _ = fmt.Sscanf(r.Header.Get("Authorization"), "Bearer "+tokenFormat, &number)
	w.Header().Set("Echo", r.Header.Get("Authorization"))
	if number <= s.revoked.Load() {
		w.WriteHeader(http.StatusUnauthorized)
	}
	_, _ = fmt.Fprint(w, r.Header.Get("Authorization"))
}

// expect sends the request many times at once, and checks the statuses and the number of token requests so far.
func (s *tokenService) expect(t *testing.T, status int, issued int64) {
	t.Helper()
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() {
			response, err := s.Send(t.Context(), s.request)
			if err != nil || response.Status != status {
				t.Errorf("got %d and %v, want %d", response.Status, err, status)
			}
			if echoes := string(response.Body) + response.Header.Get("Echo"); strings.Count(echoes, "(redacted)") != 2 {
				t.Errorf("the response shows %q", echoes)
			}
		})
	}
	group.Wait()
	if got := s.issued.Load(); got != issued {
		t.Fatalf("%d tokens were issued, want %d", got, issued)
	}
}

func TestATokenIsFetchedOnceAndRenewed(t *testing.T) {
	s := newTokenService(t)
	s.expect(t, http.StatusOK, 1)
	s.second.Store(80)
	s.expect(t, http.StatusOK, 1)
	s.second.Store(95)
	s.expect(t, http.StatusOK, 2)
	s.revoked.Store(2)
	s.expect(t, http.StatusOK, 3)

	// A service that refuses every token causes one renewal in each pause.
	s.revoked.Store(100)
	s.expect(t, http.StatusUnauthorized, 3)
	s.second.Add(int64(fetchPause.Seconds()))
	s.expect(t, http.StatusUnauthorized, 4)
}

func TestTokensAreNotSharedAcrossTenantsOrCredentials(t *testing.T) {
	s := newTokenService(t)
	for i, change := range []func(){
		func() {},
		func() { s.request.Tenant = "a" },
		func() { s.request.Tenant = "b" },
		func() { s.request.OAuth2.ClientSecret = "other" },
		func() { s.request.OAuth2.Scopes = []string{"admin"} },
		func() { s.request.OAuth2.Params = map[string][]string{"audience": {"other"}} },
		func() { s.request.OAuth2.TokenURL += "=2" },
	} {
		change()
		s.expect(t, http.StatusOK, int64(i+1))
	}
}

func TestAFailedTokenRequestIsSharedAndQuotesNothing(t *testing.T) {
	for want, c := range map[string]struct {
		status int
		body   string
	}{
		"answered 401 Unauthorized (invalid_client)": {401, `{"error": "invalid_client", "error_description": "hidden"}`},
		"answered 400 Bad Request":                   {400, `{"error": "hidden"}`},
		"no usable access_token":                     {200, `<html>hidden`},
		"holds no usable":                            {200, `{"access_token": "hidden\n"}`},
		"answered 302 Found":                         {302, ""},
	} {
		s := newTokenService(t)
		s.tokenReply = func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/token")
			w.WriteHeader(c.status)
			_, _ = fmt.Fprint(w, c.body)
		}
		for range 3 {
			_, err := s.Send(t.Context(), s.request)
			_, lacksCredentials := errors.AsType[*world.CredentialsError](err)
			if !lacksCredentials || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		s.tokenReply = nil
		s.second.Add(int64(fetchPause.Seconds()))
		s.expect(t, http.StatusOK, 2)
	}
}

func TestACancelledPassDoesNotFailTheOthers(t *testing.T) {
	s := newTokenService(t)
	ctx, cancel := context.WithCancel(t.Context())
	s.send = func(ctx context.Context, request world.Request) (world.Response, error) {
		cancel()
		return s.client.Send(ctx, request)
	}
	if _, err := s.Send(ctx, s.request); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	s.expect(t, http.StatusOK, 1)
}

func TestAComputedTokenHostIsGuarded(t *testing.T) {
	s := newTokenService(t)
	s.client.guard = func(host string) error { return forbidden("test's", host) }
	s.expect(t, http.StatusOK, 1)
	s.request.OAuth2.ComputedHost = true
	if _, err := s.Send(t.Context(), s.request); err == nil || !strings.Contains(err.Error(), "may not have the test's") {
		t.Errorf("got %v", err)
	}
}
