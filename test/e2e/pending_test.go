package e2e

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// registry is a fake service that creates one record for each Idempotency-Key, and rejects a known key with a different
// body.
type registry struct {
	*harness.Endpoint
	mu sync.Mutex
	// bodies maps each Idempotency-Key to its request body. The body is also the record's ID.
	bodies  map[string]string
	records map[string]bool
	// mute makes the service execute each request but respond with 504, as if the response had been lost.
	mute bool
}

func newRegistry(h *harness.Test) *registry {
	r := &registry{Endpoint: h.NewEndpoint(), bodies: map[string]string{}, records: map[string]bool{}, mute: true}
	r.Handle(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		defer r.mu.Unlock()
		sent, _ := io.ReadAll(request.Body)
		key, body := request.Header.Get("Idempotency-Key"), string(sent)
		switch known, repeat := r.bodies[key]; {
		case request.Method == http.MethodDelete:
			delete(r.records, request.URL.Path[1:])
		case body == "invalid" || repeat && known != body:
			w.WriteHeader(http.StatusUnprocessableEntity)
			return
		case !repeat:
			r.bodies[key], r.records[body] = body, true
		}
		if r.mute {
			w.WriteHeader(http.StatusGatewayTimeout)
		}
		_, _ = w.Write(sent)
	})
	return r
}

func (r *registry) answer() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.mute = false
}

func (r *registry) held() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return fmt.Sprint(slices.Sorted(maps.Keys(r.records)))
}

// rule returns a rule that creates a record for each Widget, or several with forEach, and deletes them in its
// finalizer.
func (r *registry) rule(forEach, key, body string) string {
	ids := "actions.record"
	if forEach == "" {
		ids = `"filter([actions.record], # != nil)"`
	}
	return harness.WidgetRule("register", `
related:
  settings: {apiVersion: v1, kind: ConfigMap, name: settings}
actions:
  - name: record
    `+forEach+`
    http: {method: POST, url: "`+r.URL+`", key: "${`+key+`}", body: "${`+body+`}", save: response.body}
finalizer:
  actions:
    - name: remove
      forEach: `+ids+`
      http: {method: DELETE, url: "`+r.URL+`/${item}"}
`)
}

func TestAnUnansweredPostIsCleanedUpThoughItNoLongerRenders(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		forEach, key, body string
		change             func(*harness.Test)
	}{
		"an item goes": {"forEach: object.spec.hosts", "item", "item", func(h *harness.Test) {
			h.Attempt("a", "hosts: [q]", "Failed", "504")
		}},
		"a look-up goes": {"", "related.settings.data.name", "related.settings.data.name", func(h *harness.Test) {
			h.Delete("ConfigMap/settings")
			h.AwaitResult("Widget/a", "Waiting")
		}},
		"the body changes": {"", "object.metadata.uid", "object.spec.hosts[0]", func(h *harness.Test) {
			h.Attempt("a", "hosts: [q]", "Failed")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := suite.Test(t)
			service := newRegistry(h)
			h.Put("ConfigMap/settings", `data: {name: p}`)
			engine := h.Run(service.rule(c.forEach, c.key, c.body))
			h.Attempt("a", "hosts: [p]", "Failed", "504")
			c.change(h)
			service.answer()
			h.Delete("Widget/a")
			h.AwaitGone("Widget/a")
			if left, warnings := service.held(), engine.LogLines(logAbandoned); left != "[]" || warnings != nil {
				t.Errorf("the service holds %s, and the log %q", left, warnings)
			}
		})
	}
}

func TestAnUnansweredPostIsNeverGivenUpInSilence(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	service := newRegistry(h)
	engine := h.Run(service.rule("", "object.spec.host", "object.spec.host"))
	expectWarning := func(name string) {
		t.Helper()
		calls := service.Calls()
		key := calls[slices.IndexFunc(calls, func(call harness.Call) bool { return call.Body == name })].Key()
		h.AwaitEvent(`{type: Warning, reason: RequestAbandoned, involvedObject: {name: `+name+`}}`, key)
		engine.AwaitLog(logAbandoned, key)
	}
	h.Attempt("rekeyed", "host: rekeyed", "Failed", "504")
	h.Attempt("deleted", "host: deleted", "Failed", "504")
	h.Attempt("refused", "host: invalid", "Failed", "422")
	h.Attempt("rekeyed", "host: second", "Failed", "504")
	expectWarning("rekeyed")
	h.Attempt("refused", "host: valid", "Failed", "504")

	engine.Kill()
	h.Patch("Widget/deleted", `spec: {host: other}`)
	h.Delete("Widget/deleted")
	service.answer()
	engine.Start()
	h.AwaitGone("Widget/deleted")
	expectWarning("deleted")
	if warnings := engine.LogLines(logAbandoned, "/refused"); warnings != nil {
		t.Errorf("a request that was refused has made nothing: %q", warnings)
	}
}

func TestARequestThatCannotBeSentHoldsUpNoHookOrFinalizer(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	request := `http: {method: POST, url: "` + endpoint.URL + `", headers: {X-Name: "${object.spec.name}"}`
	engine := h.Run(harness.WidgetRule("register", `
actions: [{name: record, `+request+`, key: once, save: response.body}}]
finalizer: {actions: [{log: "removing ${actions.record ?? 'nothing'}"}]}
hooks: {added: [{name: greet, `+request+`}}]}
`))
	h.Attempt("a", `name: "two\nlines"`, "Failed", "X-Name")
	engine.AwaitLog("hook added: gave up")
	h.Delete("Widget/a")
	h.AwaitGone("Widget/a")
	endpoint.ExpectCalls()
}

func TestARepeatFromMemoryShowsNoSecret(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	service := newRegistry(h)
	host := strings.TrimPrefix(service.URL, "http://")
	h.Put("Secret/service", `stringData: {host: "`+host+`"}`)
	engine := h.Run(harness.WidgetRule("register", `
related:
  service: {apiVersion: v1, kind: Secret, name: service}
actions:
  - name: record
    http:
      method: POST
      url: "http://${secret(related.service, 'host')}/"
      allowedHosts: [127.0.0.1]
      key: once
      save: response.body
finalizer: {actions: [{log: "removing ${actions.record}"}]}
`))
	h.Attempt("a", "", "Failed", "POST to (redacted) answered 504")
	h.Delete("Secret/service")
	h.AwaitResult("Widget/a", "Waiting")
	h.Delete("Widget/a")
	h.AwaitResult("Widget/a", "Failed", "answered 504")
	service.answer()
	h.AwaitGone("Widget/a")
	if lines := engine.LogLines(host); lines != nil {
		t.Errorf("the log shows the Secret's value: %q", lines)
	}
}

func TestAPauseUsesUpNoRepeatOfAnUnansweredPost(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	service := newRegistry(h)
	h.Run(service.rule("forEach: object.spec.hosts", "item", "item"))
	h.Attempt("a", "hosts: [p]", "Failed", "504")
	h.Reconcile("a", "hosts: []")
	service.Handle(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	h.Delete("Widget/a")
	h.AwaitEvent(`{type: Warning}`, "503")
	for edit := range 12 {
		h.Attempt("a", fmt.Sprint("edit: ", edit), "Finalizing", "asked for a pause")
	}
}
