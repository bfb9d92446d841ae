package pass

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// MaxSaved is the limit of a value that is saved in a receipt, as JSON.
const MaxSaved = 16 << 10

// call is a request as an action renders it.
type call struct {
	Request
	env  *env
	host string
	// digest tells it from other requests.
	digest string
	// first says that no earlier pass has tried it, and sent that this one has.
	first, sent bool
}

// String names the request without its path or query, which may hold a token.
func (c *call) String() string { return c.Method + " to " + c.host }

func (p *pass) renderCall(action *rules.Action, e *env) (*call, error) {
	spec := action.HTTP
	c := &call{env: e, Request: Request{Method: spec.Method, Timeout: spec.Timeout, Header: http.Header{}, ComputedHost: spec.URL.HostIsComputed()}}
	if err := c.renderContent(spec); err != nil {
		return nil, err
	}
	address, err := url.Parse(c.URL)
	if err != nil || address.Hostname() == "" {
		return nil, errors.New("url: it does not give a valid URL with a host")
	}
	if c.host = address.Host; (c.ComputedHost || len(spec.AllowedHosts) > 0) && !hostAllowed(address, spec.AllowedHosts) {
		return nil, fmt.Errorf("the host %s is not in allowedHosts", address.Host)
	}
	if err := c.renderHeaders(spec); err != nil {
		return nil, prefix("headers", err)
	}
	if spec.CA != nil {
		if c.CA, err = spec.CA.RenderText(e); err != nil {
			return nil, prefix("ca", err)
		}
	}
	c.digest, err = p.digestCall(spec, *c)
	return c, err
}

func (c *call) renderContent(spec *rules.HTTP) (err error) {
	if c.URL, err = spec.URL.RenderURL(c.env); err != nil {
		return prefix("url", err)
	}
	switch {
	case spec.JSON != nil:
		value, err := spec.JSON.Render(c.env)
		if err == nil {
			c.Body, err = json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		}
		return prefix("json", err)
	case spec.Body != nil:
		text, err := spec.Body.RenderText(c.env)
		c.Body = []byte(text)
		return prefix("body", err)
	}
	return nil
}

func (c *call) renderHeaders(spec *rules.HTTP) error {
	if spec.JSON != nil {
		c.Header.Set("Content-Type", "application/json")
	}
	if spec.Headers == nil {
		return nil
	}
	value, err := spec.Headers.Render(c.env)
	if err != nil {
		return err
	}
	headers, isMap := value.(map[string]any)
	if !isMap && value != nil {
		return errors.New("it must give a map")
	}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if headers[name] == nil {
			continue
		}
		text, err := jsonvalue.Text(headers[name])
		if err != nil {
			return prefix(name, err)
		}
		c.Header.Set(name, text)
	}
	return nil
}

// hostAllowed matches a URL against names, name:port pairs and *.suffix patterns.
func hostAllowed(address *url.URL, allowed []string) bool {
	name, port := strings.ToLower(address.Hostname()), address.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[address.Scheme]
	}
	return slices.ContainsFunc(allowed, func(pattern string) bool {
		entry := url.URL{Host: strings.ToLower(pattern)}
		suffix, wild := strings.CutPrefix(entry.Hostname(), "*")
		return (entry.Port() == "" || entry.Port() == port) && (name == suffix && !wild || wild && strings.HasSuffix(name, suffix))
	})
}

// digestCall digests the key, or else the method, URL and body.
func (p *pass) digestCall(spec *rules.HTTP, c call) (string, error) {
	restore, disguised := p.hideOwnGenerations()
	defer restore()
	if spec.Key != nil {
		key, err := spec.Key.Render(c.env)
		if err != nil {
			return "", prefix("key", err)
		}
		return p.signer.Digest(map[string]any{"key": key})
	}
	if disguised {
		if err := c.renderContent(spec); err != nil {
			return "", err
		}
	}
	return p.signer.Digest([]any{c.Method, c.URL, c.Body})
}

// hideOwnGenerations shows a Deployment as if no receipt had raised its generation, so that a receipt causes no request.
func (p *pass) hideOwnGenerations() (restore func(), disguised bool) {
	generation, read := fields.Path{"metadata", "generation"}.Get(p.value).(int64)
	if !read || p.hook != nil || p.ref.Kind.GroupKind() != deploymentKind {
		return func() {}, false
	}
	value, vars, fresh := p.value, p.vars, p.fresh
	disguise := copyOf(value)
	metadata, status := copyOf(disguise["metadata"]), copyOf(disguise["status"])
	for _, name := range p.names {
		if stored, err := p.signer.ReadReceipts(name, p.object); err == nil {
			generation -= stored.Writes
		}
	}
	metadata["generation"], status["observedGeneration"] = generation, generation
	disguise["metadata"], disguise["status"] = metadata, status
	p.value, p.vars, p.fresh = disguise, nil, nil
	return func() { p.value, p.vars, p.fresh = value, vars, fresh }, true
}

// save evaluates save over a response.
func (c *call) save(action *rules.Action, response Response) (any, error) {
	if action.HTTP.Save == nil {
		return nil, nil
	}
	headers := map[string]any{}
	for name, values := range response.Header {
		text := strings.Join(values, ", ")
		headers[http.CanonicalHeaderKey(name)], headers[strings.ToLower(name)] = text, text
	}
	var parsed any
	if kjson.Unmarshal(response.Body, &parsed) != nil {
		parsed = nil
	}
	e := *c.env
	e.response = map[string]any{"status": int64(response.Status), "headers": headers, "body": strings.ToValidUTF8(string(response.Body), "\uFFFD"), "json": parsed}
	saved, err := action.HTTP.Save.Eval(&e)
	if err != nil || action.HTTP.IsRead() {
		return saved, prefix("save", err)
	}
	if text, err := json.Marshal(saved); err != nil || len(text) > MaxSaved {
		return nil, errors.New("save: the value is larger than 16 KiB, which is the limit")
	}
	return saved, nil
}
