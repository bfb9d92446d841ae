package httpcall

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/template"
)

// renderCredentials renders an action's auth and clientCert. They do not count in telling one request from another.
func (r *renderer) renderCredentials(spec *rules.HTTP, address *url.URL) error {
	if spec.ClientCert != nil {
		if err := r.renderClientCert(spec.ClientCert, address); err != nil {
			return prefix("clientCert", err)
		}
	}
	switch {
	case spec.Basic != nil:
		return prefix("auth.basic", r.renderBasic(spec.Basic))
	case spec.OAuth2 != nil:
		return prefix("auth.oauth2", r.renderOAuth2(spec))
	}
	return nil
}

// credential renders the template under a key, or returns "" for a nil one. It drops the byte order mark and the
// final line break that a Secret has if it was made from a file.
func (r *renderer) credential(key string, t *template.Template) (string, error) {
	if t == nil {
		return "", nil
	}
	text, err := t.RenderText(r.env)
	return strings.TrimRight(strings.TrimPrefix(text, byteOrderMark), "\r\n"), prefix(key, err)
}

func (r *renderer) renderClientCert(spec *rules.ClientCert, address *url.URL) error {
	if address.Scheme != "https" {
		return errors.New("it needs a url that begins with https://")
	}
	cert, certErr := r.credential("cert", spec.Cert)
	key, keyErr := r.credential("key", spec.Key)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return err
	}
	if cert == "" || key == "" {
		return errors.New("cert or key is empty")
	}
	r.ClientCert = world.KeyPair{Cert: cert, Key: key}
	return nil
}

func (r *renderer) renderBasic(spec *rules.BasicAuth) error {
	username, usernameErr := r.credential("username", spec.Username)
	password, passwordErr := r.credential("password", spec.Password)
	if err := cmp.Or(usernameErr, passwordErr); err != nil {
		return err
	}
	if strings.Contains(username, ":") {
		return errors.New("username: it cannot hold a colon")
	}
	(&http.Request{Header: r.Header}).SetBasicAuth(username, password)
	return nil
}

func (r *renderer) renderOAuth2(request *rules.HTTP) (err error) {
	spec := request.OAuth2
	grant := &world.OAuth2{ComputedHost: spec.TokenURL.HostIsComputed(), InBody: spec.InBody}
	r.OAuth2 = grant
	if grant.TokenURL, err = spec.TokenURL.RenderURL(r.env); err != nil {
		return prefix("tokenURL", err)
	}
	if _, err = allowedURL(request, grant.TokenURL, grant.ComputedHost); err != nil {
		return prefix("tokenURL", err)
	}
	if grant.ClientID, err = r.credential("clientID", spec.ClientID); err != nil {
		return err
	}
	if grant.ClientSecret, err = r.credential("clientSecret", spec.ClientSecret); err != nil {
		return err
	}
	if grant.Params, err = r.renderForm(spec.Params); err != nil || spec.Scopes == nil {
		return prefix("params", err)
	}
	scopes, err := spec.Scopes.Render(r.env)
	if err == nil {
		grant.Scopes, err = scalarTexts(scopes)
	}
	return prefix("scopes", err)
}
