package pass

import (
	"bytes"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
)

// byteOrderMark is what some servers put before UTF-8 text.
const byteOrderMark = "\uFEFF"

// answer is a response whose status the action expects, which does not make it the answer that the rule asked for.
// It is the expression.Env of the action's save, and fails an expression that reads a part that cannot be trusted.
type answer struct {
	*env
	call     *call
	spec     *rules.HTTP
	received world.Response
	// parsed is the body as JSON, once an expression has read that.
	parsed any
}

func newAnswer(spec *rules.HTTP, c *call, response world.Response) *answer {
	return &answer{env: new(*c.env), call: c, spec: spec, received: response}
}

// save checks a response, and returns the value of the action's save.
func (rq *requester) save(action *rules.Action, c *call, response world.Response) (any, error) {
	a := newAnswer(action.HTTP, c, response)
	if !a.spec.IsRead() {
		if err := a.checkPage(); err != nil {
			return nil, err
		}
	}
	if a.spec.Save == nil {
		return nil, nil
	}
	saved, err := a.evaluate(a.spec.Save)
	if err == nil {
		err = rq.checkSaved(action, a, saved)
	}
	return saved, prefix("save", err)
}

// unusable returns the error for an answer. The request may have had its effect, and a repeat may get a better answer.
// The error leaves out the body, which may echo credentials.
func (a *answer) unusable(problem string) error {
	return transientStop(Failed, fmt.Errorf("%s answered %d, but %s", a.call, a.received.Status, problem), 0)
}

func (a *answer) evaluate(e *expression.Expression) (any, error) {
	// Few expressions use the response as a whole. Those that do get the parts that they can read.
	reads := e.Reads(fields.All())[expression.Root{Variable: "response"}]
	whole := map[string]any{}
	for _, name := range rules.ResponseFields() {
		if reads.Child(name) != nil {
			var err error
			if whole[name], err = a.Member("response", name); err != nil {
				return nil, err
			}
		}
	}
	a.response = whole
	value, err := e.Eval(a)
	if missing, ok := errors.AsType[*expression.RequiredError](err); ok {
		// A pass that waits is not retried, and only a repeat can bring another answer.
		return nil, a.unusable("it lacks a required value: " + missing.Error())
	}
	return value, err
}

// Member implements expression.Env.
func (a *answer) Member(root, name string) (any, error) {
	switch {
	case root != "response":
		return a.env.Member(root, name)
	case name == "status":
		return int64(a.received.Status), nil
	case name == "headers":
		return a.headers(), nil
	case name == "json":
		return a.json()
	}
	if err := a.checkBody(); err != nil {
		return nil, err
	}
	return string(a.received.Body), nil
}

func (a *answer) headers() map[string]any {
	headers := map[string]any{}
	for name, values := range a.received.Header {
		text := strings.Join(values, ", ")
		headers[http.CanonicalHeaderKey(name)] = text
		headers[strings.ToLower(name)] = text
	}
	return headers
}

func (a *answer) json() (any, error) {
	if a.parsed != nil {
		return a.parsed, nil
	}
	if err := a.checkBody(); err != nil {
		return nil, err
	}
	body := bytes.TrimPrefix(a.received.Body, []byte(byteOrderMark))
	switch {
	case len(bytes.TrimSpace(body)) == 0:
		return nil, a.unusable("its body is empty, which is not JSON")
	case isWebPage(body):
		return nil, a.unusable("its body is a web page, not JSON")
	case !jsontext.Value(body).IsValid() || kjson.Unmarshal(body, &a.parsed) != nil:
		return nil, a.unusable("its body is not JSON: it may be cut short, repeat a key, or go on after its end")
	}
	return a.parsed, nil
}

// checkBody fails unless the body is the whole text that the request asked for.
func (a *answer) checkBody() error {
	response := a.received
	if lacksContent(response.Status, a.spec.IsRead()) && !slices.Contains(a.spec.Expect, response.Status) {
		return a.unusable("that status comes without the whole content; list it in expect if its body will do")
	}
	if encoding := response.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return a.unusable("its body has a Content-Encoding that was not undone; leave Accept-Encoding out of headers")
	}
	_, parameters, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	charset := strings.ToLower(parameters["charset"])
	if !utf8.Valid(response.Body) || strings.HasPrefix(charset, "utf-16") || strings.HasPrefix(charset, "utf-32") {
		return a.unusable("its body is not UTF-8 text")
	}
	return a.checkPage()
}

// lacksContent reports whether a status of success says that the body is not, or not all of, what was asked for.
func lacksContent(status int, isRead bool) bool {
	return status == http.StatusNoContent || status == http.StatusResetContent || status == http.StatusPartialContent ||
		status == http.StatusAccepted && isRead
}

// checkPage fails if a web page has taken the place of the answer, as a login page does: the request
// was redirected to it, or has an Accept header that asks for something else.
func (a *answer) checkPage() error {
	accept := a.call.Header.Get("Accept")
	switch {
	case a.received.Status/100 != 2, strings.Contains(accept, "html"), !isWebPage(a.received.Body):
		return nil
	case a.received.Redirected:
		return a.unusable("from a web page to which it was redirected; send Accept: text/html if that is meant")
	case accept != "" && !strings.Contains(accept, "*"):
		return a.unusable("with a web page, which its Accept header does not allow")
	}
	return nil
}

// isWebPage goes by the body, because many services call any short text, such as "ok", text/html.
func isWebPage(body []byte) bool {
	return strings.HasPrefix(http.DetectContentType(bytes.TrimPrefix(body, []byte(byteOrderMark))), "text/html")
}

// checkSaved fails if a value cannot be stored, or if it is missing where that would lose something. Many services
// report an error as JSON with the status 200, which lacks the field that the rule saves.
func (rq *requester) checkSaved(action *rules.Action, a *answer, saved any) error {
	if !a.spec.IsRead() {
		if text, err := json.Marshal(saved); err != nil || len(text) > maxSaved {
			return errors.New("the value is larger than 16 KiB, which is the limit")
		}
	}
	if !a.spec.Save.IsPath() || a.received.Status/100 != 2 || saved != nil && saved != "" {
		return nil
	}
	readsIt := func(other *rules.Action) bool { return slices.Contains(other.ReadsActions, action.Name) }
	checksIt := func(other *rules.Action) bool { return (other.Wait != nil || other.Fail != nil) && readsIt(other) }
	sendsIt := func(other *rules.Action) bool { return other.HTTP != nil && readsIt(other) }
	losesRecord := rq.createsRecords(action) && slices.ContainsFunc(rq.finalizerActions(), sendsIt)
	losesChildren := a.spec.Decides && a.lacksSavedField() && !slices.ContainsFunc(rq.rule.Actions, checksIt)
	if losesRecord || losesChildren {
		return a.unusable(fmt.Sprintf("it has no %s; give a default with ?? if that may be missing", a.spec.Save))
	}
	return nil
}

// lacksSavedField reports whether a save that is a path into the JSON names a field that is absent. A null is present.
func (a *answer) lacksSavedField() bool {
	value := a.parsed
	for _, reference := range a.spec.Save.References() {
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
