package rules

import (
	"strings"

	"windvane.dev/windvane/rules/template"
	"windvane.dev/windvane/rules/yamlnode"
)

// BasicAuth is HTTP basic authentication. Password may be nil.
type BasicAuth struct{ Username, Password *template.Template }

// OAuth2 is a client credentials grant. All templates but TokenURL and ClientID may be nil.
type OAuth2 struct {
	TokenURL, ClientID, ClientSecret, Scopes, Params *template.Template
	// InBody sends the ID and the secret as form fields, and not in the Authorization header.
	InBody bool
}

// ClientCert is the client's side of mutual TLS.
type ClientCert struct{ Cert, Key *template.Template }

// LiteralURLs returns those of the request's URL and token URL that hold no expression.
func (h *HTTP) LiteralURLs() (urls []string) {
	templates := []*template.Template{h.URL}
	if h.OAuth2 != nil {
		templates = append(templates, h.OAuth2.TokenURL)
	}
	for _, t := range templates {
		value, _ := t.Literal()
		if text, isLiteral := value.(string); isLiteral {
			urls = append(urls, text)
		}
	}
	return urls
}

type authSpec struct {
	yamlnode.Origin
	Basic  *basicSpec  `json:"basic"`
	OAuth2 *oauth2Spec `json:"oauth2"`
}

// Docs implements yamlnode.Documented.
func (*authSpec) Docs() map[string]string {
	return map[string]string{
		"basic":  "A user name and a password, sent in the Authorization header.",
		"oauth2": "The client credentials grant. The engine fetches, caches and renews the token, and never shows it.",
	}
}

type basicSpec struct {
	yamlnode.Origin
	Username *yamlnode.Node `json:"username" is:"string" required:"true" blank:"true"`
	Password *yamlnode.Node `json:"password" is:"string" blank:"true"`
}

// Docs implements yamlnode.Documented.
func (*basicSpec) Docs() map[string]string {
	return map[string]string{
		"username": "Template of the user's name.",
		"password": "Template of the password. Default: empty.",
	}
}

type oauth2Spec struct {
	yamlnode.Origin
	TokenURL      *yamlnode.Node `json:"tokenURL" is:"string" required:"true"`
	ClientID      *yamlnode.Node `json:"clientID" is:"string" required:"true"`
	ClientSecret  *yamlnode.Node `json:"clientSecret" is:"string"`
	Scopes        *yamlnode.Node `json:"scopes" is:"array,string" items:"string"`
	Params        *yamlnode.Node `json:"params" is:"object,string"`
	CredentialsIn *yamlnode.Node `json:"credentialsIn" is:"string" enum:"header,body"`
}

// Docs implements yamlnode.Documented.
func (*oauth2Spec) Docs() map[string]string {
	return map[string]string{
		"tokenURL":      "Template of the token endpoint's URL. allowedHosts, ca and clientCert apply to it too.",
		"clientID":      "Template of the client's ID.",
		"clientSecret":  "Template of the client's secret.",
		"scopes":        "Template of the scope, or the list of scopes, to ask for.",
		"params":        "Template of a map of further fields of the token request, such as audience.",
		"credentialsIn": "Where the token request carries the ID and the secret. Default: header.",
	}
}

type clientCertSpec struct {
	yamlnode.Origin
	Cert *yamlnode.Node `json:"cert" is:"string" required:"true"`
	Key  *yamlnode.Node `json:"key" is:"string" required:"true"`
}

// Docs implements yamlnode.Documented.
func (*clientCertSpec) Docs() map[string]string {
	return map[string]string{
		"cert": "Template of the PEM certificate, followed by its intermediates.",
		"key":  "Template of its PEM private key.",
	}
}

func (a *actionCompiler) auth(request *httpSpec, in location) (basic *BasicAuth, grant *OAuth2) {
	spec := request.Auth
	if spec == nil {
		return nil, nil
	}
	a.RefuseBoth(spec.YAML, "basic", "oauth2")
	if len(spec.YAML.Entries) == 0 {
		a.Errorf(spec.YAML.At, "auth needs basic or oauth2")
	}
	for _, header := range request.Headers.Pairs() {
		if strings.EqualFold(header.Name(), "Authorization") {
			a.Errorf(header.Key.At, "auth sets the header Authorization").Suggest("remove one of the two")
		}
	}
	if spec.Basic != nil {
		basic = &BasicAuth{
			Username: a.formulas.text(spec.Basic.Username, in.at("basic", "username")),
			Password: a.formulas.text(spec.Basic.Password, in.at("basic", "password")),
		}
	}
	if spec.OAuth2 != nil {
		grant = a.oauth2(spec.OAuth2, in.at("oauth2"))
		a.checkURL(request, "tokenURL", spec.OAuth2.TokenURL, grant.TokenURL)
	}
	return basic, grant
}

func (a *actionCompiler) oauth2(spec *oauth2Spec, in location) *OAuth2 {
	if spec.Params.Has("scope") {
		a.Errorf(spec.Params.KeyAt("scope"), "params cannot set scope").Suggest("use scopes")
	}
	return &OAuth2{
		TokenURL:     a.formulas.text(spec.TokenURL, in.at("tokenURL")),
		ClientID:     a.formulas.text(spec.ClientID, in.at("clientID")),
		ClientSecret: a.formulas.text(spec.ClientSecret, in.at("clientSecret")),
		Scopes:       a.formulas.text(spec.Scopes, in.at("scopes")),
		Params:       a.formulas.structure(spec.Params, in.at("params"), template.Options{}).template,
		InBody:       spec.CredentialsIn.Str() == "body",
	}
}

func (a *actionCompiler) clientCert(spec *clientCertSpec, in location) *ClientCert {
	if spec == nil {
		return nil
	}
	for _, n := range []*yamlnode.Node{spec.Cert, spec.Key} {
		if n.IsLiteral() && !strings.Contains(n.Raw, "-----BEGIN ") {
			a.Errorf(n.At, "this is not PEM text").Suggest(`read it from a Secret, as in ${secret(related.tls, "tls.key")}`)
		}
	}
	return &ClientCert{Cert: a.formulas.text(spec.Cert, in.at("cert")), Key: a.formulas.text(spec.Key, in.at("key"))}
}
