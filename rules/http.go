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
)

const defaultHTTPTimeout = 10 * time.Second

// request compiles the effect HTTP.
func (c *compiler) request(s *step, spec *httpSpec) *HTTP {
	if spec == nil {
		return &HTTP{}
	}
	in := s.underVerb()
	request := &HTTP{
		Method:  c.method(spec),
		URL:     c.text(spec.URL, in.at("url")),
		Headers: c.structure(spec.Headers, in.at("headers"), template.Options{}).template,
		JSON:    c.text(spec.JSON, in.at("json")),
		Body:    c.text(spec.Body, in.at("body")),
		Timeout: cmp.Or(c.duration(spec.Timeout, "timeout"), defaultHTTPTimeout),
		Expect:  c.statusCodes(spec.Expect),
		Save:    c.expression(spec.Save, in.at("save").with(varResponse).shownIn("a saved value")).expression,
		Key:     c.requestKey(s, spec.Key, in.at("key")),
		CA:      c.text(spec.CA, in.at("ca")),
	}
	s.saves = spec.yaml.has("save")
	c.refuseBoth(spec.yaml, "json", "body")
	c.checkURL(spec, request)
	c.checkHeaders(spec.Headers)
	if request.Method == http.MethodPost && spec.Save != nil && !spec.yaml.has("key") && !in.inHook() {
		c.errorf(spec.yaml.keyAt("save"), "a POST with save needs key: without one, each change to the request would make another record and forget the last").
			suggest("add key: ${object.metadata.uid} to send it once, or under forEach a key that names the item")
	}
	if spec.CA.isLiteral() && !x509.NewCertPool().AppendCertsFromPEM([]byte(spec.CA.raw)) {
		c.errorf(spec.CA.at, "ca holds no PEM certificate").suggest("give the certificate's text, not the name of a file")
	}
	return request
}

// requestKey compiles key. Requests with one key are one request, so each item needs its own.
func (c *compiler) requestKey(s *step, n *node, in setting) *template.Template {
	key := c.template(n, in, template.Options{})
	perItem := slices.ContainsFunc(key.sites, func(at *site) bool {
		return slices.ContainsFunc(at.mentions, func(root expression.Root) bool { return root.Variable == varItem || root.Variable == varIndex })
	})
	if key.template != nil && s.yaml.has("forEach") && !perItem {
		c.errorf(key.yaml.at, "this key is the same for every item of forEach, so only the first request would be sent").
			suggest("make it name the item, as in ${item.name}")
	}
	return key.template
}

func (c *compiler) method(spec *httpSpec) string {
	body := slices.IndexFunc(spec.yaml.entries, func(e entry) bool { return e.name() == "json" || e.name() == "body" })
	if !c.literal(spec.Method, "method") {
		if body >= 0 {
			return http.MethodPost
		}
		return http.MethodGet
	}
	method := strings.ToUpper(spec.Method.raw)
	methods := []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	if !slices.Contains(methods, method) {
		c.oneOf(spec.Method, "method", methods)
	}
	if body >= 0 && (method == http.MethodGet || method == http.MethodHead) {
		c.errorf(spec.yaml.entries[body].key.at, "a %s has no body", method).suggest("use POST or PUT")
	}
	return method
}

func (c *compiler) statusCodes(n *node) []int {
	var codes []int
	for _, item := range n.list() {
		code, _ := item.value.(int64)
		if code < 100 || code > 599 {
			c.errorf(item.at, "%d is not an HTTP status code", code)
		}
		codes = append(codes, int(code))
	}
	if n != nil && codes == nil {
		c.errorf(n.at, "expect is empty").suggest("remove it to expect any 2xx")
	}
	return codes
}

func (c *compiler) checkURL(spec *httpSpec, request *HTTP) {
	for _, item := range spec.AllowedHosts.list() {
		if c.valid(item, "a host", hostProblems) {
			request.AllowedHosts = append(request.AllowedHosts, strings.ToLower(item.raw))
		}
	}
	if spec.AllowedHosts != nil && len(spec.AllowedHosts.items) == 0 {
		c.errorf(spec.AllowedHosts.at, "allowedHosts is empty").suggest("list at least one host")
	}
	if request.URL == nil {
		return
	}
	literal, _, computed := strings.Cut(strings.TrimSpace(spec.URL.raw), "${")
	lower := strings.ToLower(literal)
	hasScheme := func(scheme string) bool {
		return strings.HasPrefix(lower, scheme) || computed && strings.HasPrefix(scheme, lower)
	}
	switch parsed, err := url.Parse(literal); {
	case !hasScheme("http://") && !hasScheme("https://"):
		c.errorf(spec.URL.at, "url must begin with https:// or http://")
	case !computed && (err != nil || parsed.Hostname() == ""):
		c.errorf(spec.URL.at, "url is not a valid URL with a host")
	case request.URL.HostIsComputed() && !spec.yaml.has("allowedHosts"):
		c.errorf(spec.URL.within(strings.Index(spec.URL.raw, "${")), "the host of this url is computed, so the action needs allowedHosts").
			suggest("list the hosts that it may call, as in allowedHosts: [api.example.com]")
	}
}

func hostProblems(pattern string) []string {
	host := strings.ToLower(pattern)
	if name, port, err := net.SplitHostPort(host); err == nil {
		if number, err := strconv.Atoi(port); err == nil && validation.IsValidPortNum(number) == nil {
			host = name
		}
	}
	if net.ParseIP(strings.Trim(host, "[]")) == nil && validation.IsDNS1123Subdomain(strings.TrimPrefix(host, "*.")) != nil {
		return []string{"it is name, name:port or *.suffix, with no scheme and no path"}
	}
	return nil
}

func (c *compiler) checkHeaders(headers *node) {
	first := map[string]*node{}
	for _, e := range headers.pairs() {
		name := http.CanonicalHeaderKey(e.name())
		switch {
		case e.key.isLiteral() && !httpguts.ValidHeaderFieldName(name):
			c.errorf(e.key.at, "%q is not a valid header name", e.name())
		case first[name] != nil:
			c.errorf(e.key.at, "the header %s is already on line %d", name, first[name].at.position().Line)
		case e.value.isLiteral() && !httpguts.ValidHeaderFieldValue(e.value.raw):
			c.errorf(e.value.at, "a header cannot hold a line break or a control character").suggest("write it on one line, or with >-")
		}
		first[name] = e.key
	}
}
