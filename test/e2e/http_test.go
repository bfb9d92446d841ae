package e2e

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/test/harness"
)

func TestHTTPSendsEachChangeOnce(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	engine := h.Run(harness.WidgetRule("announce", `
actions:
  - name: announce
    when: '!object.spec.quiet'
    http:
      method: PUT
      url: `+endpoint.URL+`/${object.metadata.name}
      headers: {X-Token: "${object.spec.token}"}
      json: {size: "${object.spec.size}"}
`))
	h.Reconcile("a", "size: 1, token: t1")
	// A changed header does not cause the request to be sent again.
	h.Reconcile("a", "token: t2")
	h.NoWrites(engine.Restart)
	h.Reconcile("a", "size: 2")
	h.Reconcile("a", "size: 1")
	h.Reconcile("a", "quiet: true")
	engine.Restart()
	h.Reconcile("a", "quiet: false")
	h.Delete("Widget/a")
	h.Reconcile("a", "size: 1, token: t3")

	const one, two = `PUT /a {"size":1}`, `PUT /a {"size":2}`
	calls := endpoint.ExpectCalls(one, two, one, one, one)
	keys := map[string]bool{"": true}
	for _, call := range calls {
		if keys[call.Key()] {
			t.Errorf("the key %q is empty or was used before", call.Key())
		}
		keys[call.Key()] = true
	}
	if header := calls[0].Header; header.Get("X-Token") != "t1" || header.Get("Content-Type") != "application/json" {
		t.Errorf("got the headers %v", header)
	}
}

func TestHTTPSavesFromTheResponse(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	endpoint.Answer(http.StatusCreated, `{"id": 9007199254740993}`)
	engine := h.Run(harness.WidgetRule("register", `
actions:
  - name: record
    when: '!object.spec.quiet'
    http:
      method: POST
      url: `+endpoint.URL+`/records
      body: size ${object.spec.size}
      key: ${object.spec.zone}
      save: >-
        {id: response.json.id, status: response.status,
        long: len(response.body), headers: len(response.headers) > 0}
status:
  record: ${actions.record}
finalizer:
  actions:
    - name: remove
      http: {method: DELETE, url: "`+endpoint.URL+`/records/${actions.record.id}", expect: [404]}
`))
	h.Reconcile("a", "size: 1, zone: east")
	h.Expect("Widget/a", `status: {record: {id: 9007199254740993, status: 201, long: 24, headers: true}}`)
	h.Reconcile("a", "size: 2")

	endpoint.Answer(http.StatusOK, `{"id": 2}`)
	h.Reconcile("a", "zone: west")
	h.Reconcile("a", "quiet: true")
	h.NoWrites(engine.Restart)
	h.Expect("Widget/a", `status: {record: {id: 2}}`)

	endpoint.Answer(http.StatusNotFound, "")
	h.Delete("Widget/a")
	h.AwaitGone("Widget/a")
	endpoint.ExpectCalls("POST /records size 1", "POST /records size 2", "DELETE /records/2")
}

func TestHTTPKeepsAReceiptForEachItem(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	endpoint.Handle(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, "id-"+r.URL.Path[1:]) })
	engine := h.Run(harness.WidgetRule("records", `
actions:
  - name: records
    forEach: object.spec.hosts
    http: {method: POST, url: "`+endpoint.URL+`/${item}", key: "${item}", save: response.body}
status:
  ids: ${actions.records}
`))
	h.Reconcile("a", "hosts: [p]")
	h.Reconcile("a", "hosts: [q, p]")
	h.Expect("Widget/a", `status: {ids: [id-q, id-p]}`)
	h.NoWrites(engine.Restart)
	h.Reconcile("a", "hosts: [p, r, q]")
	h.Expect("Widget/a", `status: {ids: [id-p, id-r, id-q]}`)
	endpoint.ExpectCalls("POST /p", "POST /q", "POST /r")
}

// registryRule creates a record for each Widget, and removes it with the Widget.
func registryRule(endpoint *harness.Endpoint) string {
	return harness.WidgetRule("register", `
actions:
  - name: record
    http:
      method: POST
      url: "`+endpoint.URL+`/${object.metadata.name}"
      key: once
      save: response.json.id
      timeout: 10m
status:
  id: ${actions.record}
finalizer:
  actions:
    - name: remove
      when: actions.record != nil
      http: {method: DELETE, url: "`+endpoint.URL+`/${actions.record}"}
`)
}

func TestHTTPRepeatsUnderTheSameKeyAfterAKill(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	engine := h.Run(registryRule(endpoint))
	killInFlight := func(name string, calls int) {
		endpoint.Stall()
		h.Widget(name, "")
		endpoint.AwaitCalls(calls)
		engine.Kill()
		endpoint.Answer(http.StatusOK, `{"id": "id-`+name+`"}`)
	}
	killInFlight("a", 1)
	engine.Start()
	h.Await("Widget/a", `status: {id: id-a}`)

	// The record may have been created, and the finalizer can only learn its ID by repeating the request.
	killInFlight("b", 3)
	h.Delete("Widget/b")
	engine.Start()
	h.AwaitGone("Widget/b")

	calls := endpoint.ExpectCalls("POST /a", "POST /a", "POST /b", "POST /b", "DELETE /id-b")
	if calls[0].Key() != calls[1].Key() || calls[2].Key() != calls[3].Key() || calls[0].Key() == calls[2].Key() {
		t.Errorf("want one key for each record, got %q, %q, %q and %q", calls[0].Key(), calls[1].Key(), calls[2].Key(),
			calls[3].Key())
	}
}

func TestHTTPGetHasNoReceipt(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	endpoint.Answer(http.StatusOK, "one")
	engine := h.Run(harness.WidgetRule("fetch", `
actions:
  - name: fetch
    http: {url: "`+endpoint.URL+`/${object.spec.page}", save: response.body}
status:
  page: ${actions.fetch}
`))
	h.Reconcile("a", "page: p")
	endpoint.Answer(http.StatusOK, "two")
	h.Reconcile("a", "size: 2")
	h.Expect("Widget/a", `{metadata: {annotations: null}, status: {page: one}}`)
	h.Reconcile("a", "page: q")
	h.Expect("Widget/a", `status: {page: two}`)

	endpoint.Answer(http.StatusOK, "three")
	h.Windvane("trigger", "widgets.test.example/a", "-n", "$NS").OK()
	h.Await("Widget/a", `status: {page: three}`)
	endpoint.Answer(http.StatusOK, "four")
	engine.Restart()
	h.Await("Widget/a", `status: {page: four}`)
	endpoint.ExpectCalls("GET /p", "GET /q", "GET /q", "GET /q")
}

func TestHTTPRetriesAndHonoursRetryAfter(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	busy, slow := h.NewEndpoint(), h.NewEndpoint()
	busy.Handle(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	slow.Stall()
	h.Run(harness.RuleFor("busy", `actions: [{name: call, http: {method: PUT, url: "`+busy.URL+`"}}]`),
		harness.RuleFor("slow", `actions: [{name: call, http: {method: PUT, url: "`+slow.URL+`", timeout: 1s}}]`))

	h.Attempt("busy", "", "Failed", "429")
	busy.Answer(http.StatusNoContent, "")
	h.Attempt("slow", "", "Failed", "1s")
	slow.Answer(http.StatusOK, "")
	h.AwaitResult("Widget/busy", "Reconciled")
	h.AwaitResult("Widget/slow", "Reconciled")

	if calls := busy.Calls(); calls[1].Time.Sub(calls[0].Time) < 3*time.Second {
		t.Errorf("the retry came after %s", calls[1].Time.Sub(calls[0].Time))
	}
	for _, calls := range [][]harness.Call{busy.Calls(), slow.Calls()} {
		if first, last := calls[0].Key(), calls[len(calls)-1].Key(); first != last {
			t.Errorf("the key went from %q to %q", first, last)
		}
	}
}

func TestHTTPSlowEndpointHoldsUpNoOtherRule(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	endpoint.Stall()
	engine := h.NewEngine(harness.Rule("slow", `
watch: {apiVersion: test.example/v1, kind: Gadget, namespace: $NS}
actions: [{name: call, http: {method: PUT, url: "`+endpoint.URL+`", timeout: 10m}}]
`), harness.WidgetRule("other", ""))
	engine.Flags = []string{"--workers", "2"}
	for i := range 6 {
		h.Put(fmt.Sprint("Gadget/g", i), "")
	}
	engine.Start()
	endpoint.AwaitCalls(2)
	h.Reconcile("a", "")
}

func TestHTTPGuardsTheHost(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	allowed, other := h.NewEndpoint(), h.NewEndpoint()
	allowed.Handle(func(w http.ResponseWriter, r *http.Request) {
		if to := map[string]string{"/away": other.URL, "/moved": "/here"}[r.URL.Path]; to != "" {
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
		}
	})
	h.Run(harness.WidgetRule("guarded", `
actions:
  - name: call
    http: {method: PUT, url: "${object.spec.url}", allowedHosts: ["`+allowed.Host+`"]}
`))
	h.Reconcile("moved", `url: "`+allowed.URL+`/moved"`)
	allowed.ExpectCalls("PUT /moved", "PUT /here")
	h.Attempt("other", `url: "`+other.URL+`"`, "Failed", "allowedHosts")
	h.Attempt("user", `url: "http://`+allowed.Host+`@`+other.Host+`"`, "Failed", "allowedHosts")
	h.Attempt("away", `url: "`+allowed.URL+`/away"`, "Failed", "redirect")
	other.ExpectCalls()
}

func TestHTTPTrustsOnlyItsCA(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	h.Run(harness.RuleFor("stranger", `actions: [{name: call, http: {url: "`+server.URL+`"}}]`),
		harness.RuleFor("known", `actions: [{name: call, http: {url: "`+server.URL+`", ca: "${object.spec.ca}"}}]`))
	h.Reconcile("known",
		fmt.Sprintf("ca: %q", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	h.Attempt("stranger", "", "Failed", "certificate")
}

func TestValuesInAURLOrHeaderStayInTheirPlace(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	h.Run(harness.WidgetRule("call", `
actions:
  - name: call
    http:
      method: PUT
      url: `+endpoint.URL+`/records/${object.spec.path}/end?q=${object.spec.path}
      headers: {X-Name: "${object.spec.header}"}
`))
	h.Reconcile("odd", `path: "../a?b#c&d=\ne"`)
	h.Attempt("dots", `path: ".."`, "Failed", "..")
	h.Attempt("header", `path: a, header: "a\r\nX-Other: b"`, "Failed", "X-Name")

	calls := endpoint.Calls()
	if len(calls) != 1 {
		t.Fatalf("want one request, got %v", calls)
	}
	sent, err := url.Parse(calls[0].URI)
	h.Must(err)
	const value = "../a?b#c&d=\ne"
	if sent.Path != "/records/"+value+"/end" || strings.Count(sent.EscapedPath(), "/") != 3 ||
		sent.Query().Get("q") != value {
		t.Errorf("got %s", calls[0].URI)
	}
}
