// Package httpcall renders the request of an http action, and reads its response. It sends nothing and remembers
// nothing: package pass decides when a request is sent, and keeps its receipt.
package httpcall

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/template"
)

// Call is one HTTP request as an action renders it.
type Call struct {
	world.Request
	host string
}

// String names the request without its path or query, which may hold a token.
func (c Call) String() string { return c.Method + " to " + c.host }

// renderer fills in a request from the templates of an action.
type renderer struct {
	world.Request
	env expression.Env
}

// Render renders the request of an action. It fails unless the action may call the request's host.
func Render(spec *rules.HTTP, env expression.Env) (Call, error) {
	r := &renderer{env: env, Request: world.Request{
		Method:       spec.Method,
		Timeout:      spec.Timeout,
		Header:       http.Header{},
		ComputedHost: spec.URL.HostIsComputed(),
	}}
	if err := r.renderURLAndBody(spec); err != nil {
		return Call{}, err
	}
	address, err := allowedURL(spec, r.URL, r.ComputedHost)
	if err != nil {
		return Call{}, err
	}
	if err := r.renderHeaders(spec); err != nil {
		return Call{}, prefix("headers", err)
	}
	if spec.CA != nil {
		if r.CA, err = spec.CA.RenderText(env); err != nil {
			return Call{}, prefix("ca", err)
		}
	}
	err = r.renderCredentials(spec, address)
	return Call{Request: r.Request, host: address.Host}, err
}

// RenderURLAndBody renders only those parts of a request that tell it from another.
func RenderURLAndBody(spec *rules.HTTP, env expression.Env) (address string, body []byte, _ error) {
	r := &renderer{env: env}
	err := r.renderURLAndBody(spec)
	return r.URL, r.Body, err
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

func (r *renderer) renderURLAndBody(spec *rules.HTTP) (err error) {
	if r.URL, err = spec.URL.RenderURL(r.env); err != nil {
		return prefix("url", err)
	}
	switch {
	case spec.JSON != nil:
		value, err := spec.JSON.Render(r.env)
		if err == nil {
			r.Body, err = json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		}
		return prefix("json", err)
	case spec.Body != nil:
		text, err := spec.Body.RenderText(r.env)
		r.Body = []byte(text)
		return prefix("body", err)
	case spec.Form != nil:
		form, err := r.renderForm(spec.Form)
		r.Body = []byte(form.Encode())
		return prefix("form", err)
	}
	return nil
}

// renderMap renders a template that must give a map or nil. A nil template gives nil.
func (r *renderer) renderMap(t *template.Template) (map[string]any, error) {
	if t == nil {
		return nil, nil
	}
	value, err := t.Render(r.env)
	entries, isMap := value.(map[string]any)
	if err == nil && !isMap && value != nil {
		err = errors.New("it must give a map")
	}
	return entries, err
}

// renderForm renders a map whose values are scalars, or lists of them.
func (r *renderer) renderForm(t *template.Template) (url.Values, error) {
	entries, err := r.renderMap(t)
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

func (r *renderer) renderHeaders(spec *rules.HTTP) error {
	if spec.JSON != nil {
		r.Header.Set("Content-Type", "application/json")
	}
	if spec.Form != nil {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	headers, err := r.renderMap(spec.Headers)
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
		r.Header.Set(name, text)
	}
	return nil
}

// prefix adds to an error the key of the action in which it arose. It returns nil for nil.
func prefix(key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", key, err)
}
