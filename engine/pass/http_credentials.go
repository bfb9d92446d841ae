package pass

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

// renderCredentials renders an action's auth and clientCert. They are no part of a call's digest.
func (c *call) renderCredentials(spec *rules.HTTP, address *url.URL) error {
	if spec.ClientCert != nil {
		if err := c.renderClientCert(spec.ClientCert, address); err != nil {
			return prefix("clientCert", err)
		}
	}
	switch {
	case spec.Basic != nil:
		return prefix("auth.basic", c.renderBasic(spec.Basic))
	case spec.OAuth2 != nil:
		return prefix("auth.oauth2", c.renderOAuth2(spec))
	}
	return nil
}

// credential renders the template under a key, or returns "" for a nil one. It drops the byte order mark and the
// final line break that a Secret has if it was made from a file.
func (c *call) credential(key string, t *template.Template) (string, error) {
	if t == nil {
		return "", nil
	}
	text, err := t.RenderText(c.env)
	return strings.TrimRight(strings.TrimPrefix(text, byteOrderMark), "\r\n"), prefix(key, err)
}

func (c *call) renderClientCert(spec *rules.ClientCert, address *url.URL) error {
	if address.Scheme != "https" {
		return errors.New("it needs a url that begins with https://")
	}
	cert, certErr := c.credential("cert", spec.Cert)
	key, keyErr := c.credential("key", spec.Key)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return err
	}
	if cert == "" || key == "" {
		return errors.New("cert or key is empty")
	}
	c.ClientCert = world.KeyPair{Cert: cert, Key: key}
	return nil
}

func (c *call) renderBasic(spec *rules.BasicAuth) error {
	username, usernameErr := c.credential("username", spec.Username)
	password, passwordErr := c.credential("password", spec.Password)
	if err := cmp.Or(usernameErr, passwordErr); err != nil {
		return err
	}
	if strings.Contains(username, ":") {
		return errors.New("username: it cannot hold a colon")
	}
	(&http.Request{Header: c.Header}).SetBasicAuth(username, password)
	return nil
}

func (c *call) renderOAuth2(request *rules.HTTP) (err error) {
	spec := request.OAuth2
	grant := &world.OAuth2{ComputedHost: spec.TokenURL.HostIsComputed(), InBody: spec.InBody}
	c.OAuth2 = grant
	if grant.TokenURL, err = spec.TokenURL.RenderURL(c.env); err != nil {
		return prefix("tokenURL", err)
	}
	if _, err = allowedURL(request, grant.TokenURL, grant.ComputedHost); err != nil {
		return prefix("tokenURL", err)
	}
	if grant.ClientID, err = c.credential("clientID", spec.ClientID); err != nil {
		return err
	}
	if grant.ClientSecret, err = c.credential("clientSecret", spec.ClientSecret); err != nil {
		return err
	}
	if grant.Params, err = c.renderForm(spec.Params); err != nil || spec.Scopes == nil {
		return prefix("params", err)
	}
	scopes, err := spec.Scopes.Render(c.env)
	if err == nil {
		grant.Scopes, err = scalarTexts(scopes)
	}
	return prefix("scopes", err)
}
