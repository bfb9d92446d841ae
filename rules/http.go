package rules

import (
	"cmp"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/template"
	"windvane.dev/windvane/rules/yamlnode"
)

const defaultHTTPTimeout = 10 * time.Second

// request compiles the value of an http action.
func (a *actionCompiler) request(spec *httpSpec) *HTTP {
	if spec == nil {
		return &HTTP{}
	}
	in := a.underVerb()
	request := &HTTP{
		Method:  a.method(spec),
		URL:     a.formulas.text(spec.URL, in.at("url")),
		Headers: a.formulas.structure(spec.Headers, in.at("headers"), template.Options{}).template,
		JSON:    a.formulas.text(spec.JSON, in.at("json")),
		Body:    a.formulas.text(spec.Body, in.at("body")),
		Form:    a.formulas.structure(spec.Form, in.at("form"), template.Options{}).template,
		Timeout: cmp.Or(a.ParseDuration(spec.Timeout, "timeout"), defaultHTTPTimeout),
		Expect:  a.statusCodes(spec.Expect),
		Save:    a.formulas.expression(spec.Save, in.at("save").with(varResponse).shownIn("a saved value")).expression,
		Key:     a.requestKey(spec.Key, in.at("key")),
		CA:      a.formulas.text(spec.CA, in.at("ca")),
	}
	a.saves = spec.YAML.Has("save")
	a.RefuseBoth(spec.YAML, "json", "body")
	a.RefuseBoth(spec.YAML, "json", "form")
	a.RefuseBoth(spec.YAML, "body", "form")
	request.AllowedHosts = a.allowedHosts(spec.AllowedHosts)
	a.checkURL(spec, "url", spec.URL, request.URL)
	request.Basic, request.OAuth2 = a.auth(spec, in.at("auth"))
	request.ClientCert = a.clientCert(spec.ClientCert, in.at("clientCert"))
	request.Pages = a.pages(spec, request.Method, in.at("pages"))
	a.checkHeaders(spec.Headers)
	if request.Method == http.MethodPost && spec.Save != nil && !spec.YAML.Has("key") && !in.inHook() {
		a.Errorf(spec.YAML.KeyAt("save"),
			"a POST with save needs key: without one, each change to the request would make another record and forget the last").
			Suggest("add key: ${object.metadata.uid} to send it once, or under forEach a key that names the item")
	}
	if spec.CA.IsLiteral() && !x509.NewCertPool().AppendCertsFromPEM([]byte(spec.CA.Raw)) {
		a.Errorf(spec.CA.At, "ca holds no PEM certificate").Suggest("give the certificate's text, not the name of a file")
	}
	return request
}

// requestKey compiles key. Requests with the same key count as one request, so under forEach the key must depend on
// the item.
func (a *actionCompiler) requestKey(n *yamlnode.Node, in location) *template.Template {
	key := a.formulas.template(n, in, template.Options{})
	perItem := slices.ContainsFunc(key.sites, func(at *site) bool {
		return slices.ContainsFunc(
			at.mentions,
			func(root expression.Root) bool { return root.Variable == varItem || root.Variable == varIndex },
		)
	})
	sameInGroup := in.loop != nil && !a.formulas.dependsOnItem(key)
	if key.template != nil && (a.YAML.Has("forEach") && !perItem || sameInGroup) {
		a.Errorf(key.yaml.At, "this key is the same for every item of forEach, so only the first request would be sent").
			Suggest("make it name the item, as in ${item.name}")
	}
	return key.template
}

func (a *actionCompiler) method(spec *httpSpec) string {
	body := slices.IndexFunc(
		spec.YAML.Entries,
		func(e yamlnode.Entry) bool { return e.Name() == "json" || e.Name() == "body" || e.Name() == "form" },
	)
	if !a.Literal(spec.Method, "method") {
		if body >= 0 {
			return http.MethodPost
		}
		return http.MethodGet
	}
	method := strings.ToUpper(spec.Method.Raw)
	methods := []string{
		http.MethodGet,
		http.MethodHead,
		http.MethodPost,
		http.MethodPut,
		http.MethodPatch,
		http.MethodDelete,
	}
	if !slices.Contains(methods, method) {
		a.OneOf(spec.Method, "method", methods)
	}
	if body >= 0 && (method == http.MethodGet || method == http.MethodHead) {
		a.Errorf(spec.YAML.Entries[body].Key.At, "a %s has no body", method).Suggest("use POST or PUT")
	}
	return method
}

func (a *actionCompiler) statusCodes(n *yamlnode.Node) []int {
	var codes []int
	for _, item := range n.List() {
		code, _ := item.Value.(int64)
		if code < 100 || code > 599 {
			a.Errorf(item.At, "%d is not an HTTP status code", code)
		}
		codes = append(codes, int(code))
	}
	if n != nil && codes == nil {
		a.Errorf(n.At, "expect is empty").Suggest("remove it to expect any 2xx")
	}
	return codes
}

func (a *actionCompiler) allowedHosts(n *yamlnode.Node) (hosts []string) {
	for _, item := range n.List() {
		if a.Valid(item, "a host", HostProblems) {
			hosts = append(hosts, strings.ToLower(item.Raw))
		}
	}
	if n != nil && len(n.Items) == 0 {
		a.Errorf(n.At, "allowedHosts is empty").Suggest("list at least one host")
	}
	return hosts
}

// checkURL validates a URL of an action, which is written under a key.
func (a *actionCompiler) checkURL(spec *httpSpec, key string, n *yamlnode.Node, address *template.Template) {
	if address == nil {
		return
	}
	literal, _, computed := strings.Cut(strings.TrimSpace(n.Raw), "${")
	lower := strings.ToLower(literal)
	hasScheme := func(scheme string) bool {
		return strings.HasPrefix(lower, scheme) || computed && strings.HasPrefix(scheme, lower)
	}
	switch parsed, err := url.Parse(literal); {
	case !hasScheme("http://") && !hasScheme("https://"):
		a.Errorf(n.At, "%s must begin with https:// or http://", key)
	case !computed && (err != nil || parsed.Hostname() == ""):
		a.Errorf(n.At, "%s is not a valid URL with a host", key)
	case address.HostIsComputed() && !spec.YAML.Has("allowedHosts"):
		at := n.Within(strings.Index(n.Raw, "${"))
		a.Errorf(at, "the host of this %s is computed, so the action needs allowedHosts", key).
			Suggest("list the hosts that it may call, as in allowedHosts: [api.example.com]")
	}
}

// HostProblems returns what is wrong with a host pattern of the form that allowedHosts takes, or nil.
func HostProblems(pattern string) []string {
	host := strings.ToLower(pattern)
	if name, port, err := net.SplitHostPort(host); err == nil {
		if number, err := strconv.Atoi(port); err == nil && validation.IsValidPortNum(number) == nil {
			host = name
		}
	}
	if net.ParseIP(strings.Trim(host, "[]")) == nil &&
		validation.IsDNS1123Subdomain(strings.TrimPrefix(host, "*.")) != nil {
		return []string{"it is name, name:port or *.suffix, with no scheme and no path"}
	}
	return nil
}

func (a *actionCompiler) checkHeaders(headers *yamlnode.Node) {
	first := map[string]*yamlnode.Node{}
	for _, e := range headers.Pairs() {
		name := http.CanonicalHeaderKey(e.Name())
		switch {
		case e.Key.IsLiteral() && !httpguts.ValidHeaderFieldName(name):
			a.Errorf(e.Key.At, "%q is not a valid header name", e.Name())
		case first[name] != nil:
			a.Errorf(e.Key.At, "the header %s is already on line %d", name, first[name].At.Position().Line)
		case e.Value.IsLiteral() && !httpguts.ValidHeaderFieldValue(e.Value.Raw):
			a.Errorf(e.Value.At, "a header cannot hold a line break or a control character").
				Suggest("write it on one line, or with >-")
		}
		first[name] = e.Key
	}
}
