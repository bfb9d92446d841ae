package httpcall

import (
	"bytes"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

// byteOrderMark is what some servers put before UTF-8 text.
const byteOrderMark = "\uFEFF"

// Answer is a response whose status the action expects, which does not make it the answer that the rule asked for.
// It fails an expression that reads a part that cannot be trusted.
type Answer struct {
	Spec     *rules.HTTP
	Call     Call
	Response world.Response
	// Env is the env of the action's save. It must take the variable response from Whole and Field.
	Env expression.Env

	// whole is the result of Whole, and parsed the body as JSON, once an expression has read that.
	whole  map[string]any
	parsed any
}

// UnusableError means that a response is not the answer. The request may have had its effect, and a repeat may get a
// better one. The error leaves out the body, which may echo credentials.
type UnusableError struct{ error }

// Unusable returns an *UnusableError that describes a problem with the answer.
func (a *Answer) Unusable(problem string) error {
	return &UnusableError{fmt.Errorf("%s answered %d, but %s", a.Call, a.Response.Status, problem)}
}

// Saved returns the value of the action's save.
func (a *Answer) Saved() (any, error) { return a.evaluate(a.Spec.Save) }

func (a *Answer) evaluate(e *expression.Expression) (any, error) {
	// Few expressions use the response as a whole. Those that do get the parts that they can read.
	reads := e.Reads(fields.All())[expression.Root{Variable: "response"}]
	whole := map[string]any{}
	for _, name := range rules.ResponseFields() {
		if reads.Child(name) != nil {
			var err error
			if whole[name], err = a.Field(name); err != nil {
				return nil, err
			}
		}
	}
	a.whole = whole
	value, err := e.Eval(a.Env)
	if missing, ok := errors.AsType[*expression.RequiredError](err); ok {
		// A pass that waits is not retried, and only a repeat can bring another answer.
		return nil, a.Unusable("it lacks a required value: " + missing.Error())
	}
	return value, err
}

// Whole returns the variable response, with the fields that the expression under evaluation can read.
func (a *Answer) Whole() any { return a.whole }

// Field returns response.NAME.
func (a *Answer) Field(name string) (any, error) {
	switch name {
	case "status":
		return int64(a.Response.Status), nil
	case "headers":
		return a.headers(), nil
	case "json":
		return a.json()
	}
	if err := a.checkBody(); err != nil {
		return nil, err
	}
	return string(a.Response.Body), nil
}

func (a *Answer) headers() map[string]any {
	headers := map[string]any{}
	for name, values := range a.Response.Header {
		text := strings.Join(values, ", ")
		headers[http.CanonicalHeaderKey(name)] = text
		headers[strings.ToLower(name)] = text
	}
	return headers
}

func (a *Answer) json() (any, error) {
	if a.parsed != nil {
		return a.parsed, nil
	}
	if err := a.checkBody(); err != nil {
		return nil, err
	}
	body := bytes.TrimPrefix(a.Response.Body, []byte(byteOrderMark))
	switch {
	case len(bytes.TrimSpace(body)) == 0:
		return nil, a.Unusable("its body is empty, which is not JSON")
	case isWebPage(body):
		return nil, a.Unusable("its body is a web page, not JSON")
	case !jsontext.Value(body).IsValid() || kjson.Unmarshal(body, &a.parsed) != nil:
		return nil, a.Unusable("its body is not JSON: it may be cut short, repeat a key, or go on after its end")
	}
	return a.parsed, nil
}

// checkBody fails unless the body is the whole text that the request asked for.
func (a *Answer) checkBody() error {
	response := a.Response
	if lacksContent(response.Status, a.Spec.IsRead()) && !slices.Contains(a.Spec.Expect, response.Status) {
		return a.Unusable("that status comes without the whole content; list it in expect if its body will do")
	}
	if encoding := response.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return a.Unusable("its body has a Content-Encoding that was not undone; leave Accept-Encoding out of headers")
	}
	_, parameters, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	charset := strings.ToLower(parameters["charset"])
	if !utf8.Valid(response.Body) || strings.HasPrefix(charset, "utf-16") || strings.HasPrefix(charset, "utf-32") {
		return a.Unusable("its body is not UTF-8 text")
	}
	return a.CheckNoWebPage()
}

// lacksContent reports whether a status of success says that the body is not, or not all of, what was asked for.
func lacksContent(status int, isRead bool) bool {
	return status == http.StatusNoContent || status == http.StatusResetContent || status == http.StatusPartialContent ||
		status == http.StatusAccepted && isRead
}

// CheckNoWebPage fails if a web page has taken the place of the answer, as a login page does: the request
// was redirected to it, or has an Accept header that asks for something else.
func (a *Answer) CheckNoWebPage() error {
	accept := a.Call.Header.Get("Accept")
	switch {
	case a.Response.Status/100 != 2, strings.Contains(accept, "html"), !isWebPage(a.Response.Body):
		return nil
	case a.Response.Redirected:
		return a.Unusable("from a web page to which it was redirected; send Accept: text/html if that is meant")
	case accept != "" && !strings.Contains(accept, "*"):
		return a.Unusable("with a web page, which its Accept header does not allow")
	}
	return nil
}

// isWebPage goes by the body, because many services call any short text, such as "ok", text/html.
func isWebPage(body []byte) bool {
	return strings.HasPrefix(http.DetectContentType(bytes.TrimPrefix(body, []byte(byteOrderMark))), "text/html")
}

// LacksSavedField reports whether a save that is a path into the JSON names a field that is absent. A null is present.
func (a *Answer) LacksSavedField() bool {
	value := a.parsed
	for _, reference := range a.Spec.Save.References() {
		if reference.Root != (expression.Root{Variable: "response", Member: "json"}) {
			continue
		}
		for _, step := range reference.Steps {
			entries, _ := value.(map[string]any)
			var present bool
			if value, present = entries[step.Key]; !present {
				return true
			}
		}
	}
	return false
}
