package pass

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"windvane.dev/windvane/engine/object/merge"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/template"
)

// call is one HTTP request as an action renders it.
type call struct {
	world.Request
	env  *env
	host string
	// digest is the same for two calls that count as the same request, which is sent only once.
	digest string
	// content is a short digest of the method, URL and body. It is set only if digest is that of a key.
	content string
	// noRoom is true if the request is not sent because the object has no room for its receipt.
	noRoom bool
	// first is true if no earlier pass has tried the request, and sent is true once this pass has.
	first, sent bool
}

// String names the request without its path or query, which may hold a token.
func (c *call) String() string { return c.Method + " to " + c.host }

func (rq *requester) render(action *rules.Action, e *env) (*call, error) {
	spec := action.HTTP
	c := &call{env: e, Request: world.Request{
		Method:       spec.Method,
		Timeout:      spec.Timeout,
		Header:       http.Header{},
		ComputedHost: spec.URL.HostIsComputed(),
	}}
	if err := c.renderURLAndBody(spec); err != nil {
		return nil, err
	}
	address, err := allowedURL(spec, c.URL, c.ComputedHost)
	if err != nil {
		return nil, err
	}
	c.host = address.Host
	if err := c.renderHeaders(spec); err != nil {
		return nil, prefix("headers", err)
	}
	if spec.CA != nil {
		if c.CA, err = spec.CA.RenderText(e); err != nil {
			return nil, prefix("ca", err)
		}
	}
	if err := c.renderCredentials(spec, address); err != nil {
		return nil, err
	}
	if err := rq.memory.allocate(len(c.Body)); err != nil {
		return nil, err
	}
	return c, rq.identify(spec, c)
}

// allowedURL parses a URL that an action has rendered, and fails unless the action may call its host.
func allowedURL(spec *rules.HTTP, text string, computedHost bool) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" {
		return nil, errors.New("url: it does not give a valid URL with a host")
	}
	if (computedHost || len(spec.AllowedHosts) > 0) && !world.HostAllowed(address, spec.AllowedHosts) {
		return nil, fmt.Errorf("the host %s is not in allowedHosts", address.Host)
	}
	return address, nil
}

func (c *call) renderURLAndBody(spec *rules.HTTP) (err error) {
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
	case spec.Form != nil:
		form, err := c.renderForm(spec.Form)
		c.Body = []byte(form.Encode())
		return prefix("form", err)
	}
	return nil
}

// renderMap renders a template that must give a map or nil. A nil template gives nil.
func (c *call) renderMap(t *template.Template) (map[string]any, error) {
	if t == nil {
		return nil, nil
	}
	value, err := t.Render(c.env)
	entries, isMap := value.(map[string]any)
	if err == nil && !isMap && value != nil {
		err = errors.New("it must give a map")
	}
	return entries, err
}

// renderForm renders a map whose values are scalars, or lists of them.
func (c *call) renderForm(t *template.Template) (url.Values, error) {
	entries, err := c.renderMap(t)
	if err != nil {
		return nil, err
	}
	form := url.Values{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if form[name], err = scalarTexts(entries[name]); err != nil {
			return nil, prefix(name, err)
		}
	}
	return form, nil
}

// scalarTexts converts a scalar, or each item of a list, to text. It leaves out nil.
func scalarTexts(value any) (texts []string, _ error) {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		if item == nil {
			continue
		}
		text, err := jsonvalue.Text(item)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}

func (c *call) renderHeaders(spec *rules.HTTP) error {
	if spec.JSON != nil {
		c.Header.Set("Content-Type", "application/json")
	}
	if spec.Form != nil {
		c.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	headers, err := c.renderMap(spec.Headers)
	if err != nil {
		return err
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

// identify sets the digest of a call: that of the action's key or, without a key, of the method, URL and body.
func (rq *requester) identify(spec *rules.HTTP, c *call) error {
	steady := *c
	if adjusted := rq.objectWithoutOwnGenerations(); adjusted != nil {
		defer rq.eval.substituteObject(adjusted)()
		if err := steady.renderURLAndBody(spec); err != nil {
			return err
		}
	}
	content, err := rq.signer.Digest([]any{steady.Method, steady.URL, steady.Body})
	if err != nil || spec.Key == nil {
		c.digest = content
		return err
	}
	key, err := spec.Key.Render(c.env)
	if err != nil {
		return prefix("key", err)
	}
	c.content = shortDigest(content)
	c.digest, err = rq.signer.Digest(map[string]any{"key": key})
	return err
}

// useFirstUID makes expressions see a restored object with the UID that it had before, until restore is called.
// The service knows the object by that one, and a key that reads it must not change.
func (rq *requester) useFirstUID() (restore func()) {
	if rq.keepsRecords {
		if receipts, _ := rq.receipts.load(); receipts != nil && receipts.FirstUID != "" {
			uid := map[string]any{"metadata": map[string]any{"uid": string(receipts.FirstUID)}}
			return rq.eval.substituteObject(merge.Patch(rq.eval.object, uid))
		}
	}
	return func() {}
}

// objectWithoutOwnGenerations returns a watched Deployment with the generation that it would have without the
// writes of receipts, or nil if the rule cannot see those. Otherwise a request that
// includes the generation would change with each of its own receipts, and be sent for ever.
func (rq *requester) objectWithoutOwnGenerations() map[string]any {
	generation, read := fields.Path{"metadata", "generation"}.Get(rq.eval.object).(int64)
	if !read || rq.hook != nil || !rq.receipts.raisesGeneration() {
		return nil
	}
	generation -= rq.receipts.ownGenerations()
	return merge.Patch(rq.eval.object, map[string]any{
		"metadata": map[string]any{"generation": generation},
		"status":   map[string]any{"observedGeneration": generation},
	})
}
