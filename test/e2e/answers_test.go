package e2e

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"windvane.dev/windvane/test/harness"
)

const loginPage = "<!DOCTYPE html>\n<html><body>Sign in</body></html>"

// reply returns a handler that gives one answer. The headers alternate between names and values.
func reply(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// redirectTo returns a handler that sends every request on to /login, which another handler answers.
func redirectTo(status int, login http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/login" {
			login(w, r)
		} else {
			http.Redirect(w, r, "/login", status)
		}
	}
}

func TestAWrongAnswerWithAGoodStatusPrunesNothing(t *testing.T) {
	t.Parallel()
	const field, lines, whole = "response.json.tenants", `commaList(response.body)`, "response"
	cases := map[string]struct {
		save   string
		answer http.HandlerFunc
		want   string
	}{
		"page":      {field, reply(200, loginPage), "a web page, not JSON"},
		"defaulted": {"response.json?.tenants ?? []", reply(200, loginPage), "a web page, not JSON"},
		"whole":     {whole, reply(200, loginPage), "a web page, not JSON"},
		"empty":     {field, reply(200, ""), "is empty"},
		"truncated": {field, reply(200, `{"tenants": [`), "not JSON"},
		"trailing":  {field, reply(200, `{"tenants": []} Warning: timeout`), "not JSON"},
		"twice":     {field, reply(200, `{"tenants": ["p"], "tenants": []}`), "not JSON"},
		"error":     {field, reply(200, `{"error": "try later"}`), "has no response.json.tenants"},
		"void":      {field, reply(200, `null`), "has no response.json.tenants"},
		"accepted":  {field, reply(202, `{"tenants": []}`), "whole content"},
		"nothing":   {lines, reply(204, ""), "whole content"},
		"partial":   {lines, reply(206, "q"), "whole content"},
		"short":     {lines, reply(200, "q", "Content-Length", "100"), "closed the connection"},
		"packed":    {lines, reply(200, "q", "Content-Encoding", "br"), "Content-Encoding"},
		"latin":     {lines, reply(200, "caf\xe9"), "UTF-8"},
		"wide":      {lines, reply(200, "q\x00", "Content-Type", "text/plain; charset=UTF-16LE"), "UTF-8"},
		"login":     {lines, redirectTo(302, reply(200, loginPage)), "redirected"},
	}
	h := suite.Test(t)
	endpoints := map[string]*harness.Endpoint{}
	var rules []string
	for name, c := range cases {
		endpoints[name] = h.NewEndpoint()
		endpoints[name].Answer(http.StatusOK, "\uFEFF"+`{"tenants": ["p"]}`)
		items := "actions.list"
		switch c.save {
		case lines:
			endpoints[name].Answer(http.StatusOK, "p")
		case whole:
			items = "actions.list.json.tenants"
		}
		rules = append(rules, harness.RuleFor(name, fmt.Sprintf(`
actions:
  - {name: list, http: {url: "%s/${object.spec.page}", save: %q}}
  - {name: tenants, forEach: %s, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: "%s-${item}"}}}
`, endpoints[name].URL, c.save, items, name)))
	}
	h.Run(rules...)
	for name, c := range cases {
		h.Reconcile(name, "page: 1")
		child := h.Get("ConfigMap/" + name + "-p")
		endpoints[name].Handle(c.answer)
		h.Attempt(name, "page: 2", "Failed", c.want)
		h.ExpectKept(child)
	}
	// A list that the service says is empty is believed.
	endpoints["error"].Answer(http.StatusOK, `{"tenants": null}`)
	h.Reconcile("error", "page: 3")
	h.ExpectAbsent("ConfigMap/error-p")
}

func TestAnAnswerIsJudgedOnlyByWhatIsReadOfIt(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	page, fields := h.NewEndpoint(), h.NewEndpoint()
	page.Answer(http.StatusOK, loginPage)
	h.Run(harness.WidgetRule("reader", `
actions:
  - {name: text, http: {url: "`+page.URL+`", save: len(response.body)}}
  - {name: branch, http: {url: "`+page.URL+`", save: "response.status == 201 ? response.json.id : 'none'"}}
  - {name: write, http: {method: PUT, url: "`+page.URL+`"}}
  - {name: optional, http: {url: "`+fields.URL+`", save: response.json.note}}
status:
  read: "${actions.text} ${actions.branch} ${actions.optional ?? 'absent'}"
`))
	h.Reconcile("a", "")
	h.Expect("Widget/a", fmt.Sprintf(`status: {read: %d none absent}`, len(loginPage)))
}

func TestAWrongAnswerToAWriteIsNoSuccess(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	h.Run(registryRule(endpoint))
	for i, c := range []struct {
		answer http.HandlerFunc
		want   string
	}{
		{reply(200, loginPage), "not JSON"},
		{reply(200, `{"ok": false}`), "has no response.json.id"},
		{redirectTo(303, reply(403, "")), "403"},
	} {
		endpoint.Handle(c.answer)
		h.Attempt("a", fmt.Sprint("edit: ", i), "Failed", c.want)
	}
	endpoint.Answer(http.StatusOK, `{"id": "r1"}`)
	h.Reconcile("a", "edit: last")
	calls := endpoint.Calls()
	if first, last := calls[0].Key(), calls[len(calls)-1].Key(); first != last {
		t.Errorf("the key went from %q to %q", first, last)
	}

	endpoint.Handle(redirectTo(307, reply(200, loginPage)))
	h.Delete("Widget/a")
	h.AwaitResult("Widget/a", "Failed", "redirected")
	endpoint.Answer(http.StatusNoContent, "")
	h.AwaitGone("Widget/a")
}

func TestAFinalizerTakesNoFailedGETForNil(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	search, records := h.NewEndpoint(), h.NewEndpoint()
	search.Answer(http.StatusServiceUnavailable, "")
	h.Run(harness.WidgetRule("found", `
actions: [{name: id, http: {url: "`+search.URL+`", save: response.json.id}}]
finalizer:
  actions: [{name: remove, when: actions.id != nil, http: {method: DELETE, url: "`+records.URL+`/${actions.id}"}}]
`))
	h.Attempt("a", "", "Failed", "503")
	h.Delete("Widget/a")
	h.AwaitResult("Widget/a", "Failed", "503")
	search.Answer(http.StatusOK, `{"id": "r1"}`)
	h.AwaitGone("Widget/a")
	records.ExpectCalls("DELETE /r1")
}

func TestAGETThatFeedsItselfBacksOff(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	endpoint.Handle(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, map[string]string{"/p": "q", "/q": "p"}[r.URL.Path])
	})
	h.Run(harness.Rule("cycle", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
actions: [{name: next, http: {url: "`+endpoint.URL+`/${actions.next ?? 'p'}", save: response.body}}]
`))
	h.Widget("a", "")
	h.AwaitEvent(`{type: Warning, reason: Loop}`, "feeds itself")
	// The pauses double from the twentieth pass on, so thirty would take minutes.
	if calls := endpoint.AwaitCalls(21); len(calls) >= 30 {
		t.Errorf("got %d requests", len(calls))
	}
}
