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
	address, err := url.Parse(c.URL)
	if err != nil || address.Hostname() == "" {
		return nil, errors.New("url: it does not give a valid URL with a host")
	}
	c.host = address.Host
	if (c.ComputedHost || len(spec.AllowedHosts) > 0) && !world.HostAllowed(address, spec.AllowedHosts) {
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
	if err := rq.memory.allocate(len(c.Body)); err != nil {
		return nil, err
	}
	return c, rq.identify(spec, c)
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
