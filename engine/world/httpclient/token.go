package httpclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"windvane.dev/windvane/engine/world"
)

const (
	// defaultLifetime is that of a token that comes without expires_in.
	defaultLifetime = time.Hour
	maxTokenLength  = 16 << 10
)

// fetchToken asks the token endpoint for the token that a request needs. An error quotes nothing of the reply.
func fetchToken(
	ctx context.Context,
	send SendFunc,
	request world.Request,
) (token string, lifetime time.Duration, _ error) {
	grant := request.OAuth2
	config := clientcredentials.Config{
		TokenURL: grant.TokenURL, ClientID: grant.ClientID, ClientSecret: grant.ClientSecret,
		Scopes: grant.Scopes, EndpointParams: grant.Params, AuthStyle: oauth2.AuthStyleInHeader,
	}
	if grant.InBody {
		config.AuthStyle = oauth2.AuthStyleInParams
	}
	transport := &tokenTransport{send: send, request: request}
	// send has followed the redirects that are safe.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := &http.Client{Transport: transport, CheckRedirect: noRedirects}
	fetched, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	switch refusal, refused := errors.AsType[*oauth2.RetrieveError](err); {
	case transport.err != nil:
		return "", 0, transport.err
	case refused:
		return "", 0, describeRefusal(refusal)
	case err != nil, len(fetched.AccessToken) > maxTokenLength, !httpguts.ValidHeaderFieldValue(fetched.AccessToken):
		return "", 0, errors.New("the token endpoint's reply holds no usable access_token")
	case fetched.Expiry.IsZero():
		return fetched.AccessToken, defaultLifetime, nil
	}
	return fetched.AccessToken, time.Until(fetched.Expiry), nil
}

// describeRefusal gives the error code only if it is one of RFC 6749, since other text may echo the credentials.
func describeRefusal(refusal *oauth2.RetrieveError) error {
	standard := []string{
		"invalid_request", "invalid_client", "invalid_grant", "invalid_scope", "unauthorized_client",
		"unsupported_grant_type", "access_denied",
	}
	status := refusal.Response.StatusCode
	text := strings.TrimSpace(fmt.Sprintf("the token endpoint answered %d %s", status, http.StatusText(status)))
	if slices.Contains(standard, refusal.ErrorCode) {
		text += " (" + refusal.ErrorCode + ")"
	}
	return errors.New(text)
}

// tokenTransport makes the oauth2 library's one request like any other, so that the same guards and limits apply.
type tokenTransport struct {
	send SendFunc
	// request is the one that needs the token.
	request world.Request
	// err is the error of send, which the library would return with the whole URL.
	err error
}

// RoundTrip implements http.RoundTripper.
func (t *tokenTransport) RoundTrip(outgoing *http.Request) (*http.Response, error) {
	defer func() { _ = outgoing.Body.Close() }()
	body, err := io.ReadAll(outgoing.Body)
	if err != nil {
		return nil, err
	}
	header := outgoing.Header.Clone()
	header.Set("Accept", "application/json")
	response, err := t.send(outgoing.Context(), world.Request{
		Method: outgoing.Method, URL: outgoing.URL.String(), Header: header, Body: body,
		Timeout: t.request.Timeout, CA: t.request.CA, ClientCert: t.request.ClientCert,
		ComputedHost: t.request.OAuth2.ComputedHost, Tenant: t.request.Tenant,
	})
	if t.err = err; err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: response.Status, Header: response.Header, Body: io.NopCloser(bytes.NewReader(response.Body)),
	}, nil
}
