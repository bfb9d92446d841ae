package e2e

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// recordService is a fake service that makes one record for each Idempotency-Key. As the IETF draft has it, it repeats
// its first answer for a known key, even a refusal, and answers 422 if the key comes with another body.
type recordService struct {
	*harness.Endpoint
	mu       sync.Mutex
	attempts map[string]recordAttempt
	// records maps each ID to the body that made it.
	records map[string]string
	// mute makes the service answer 504 to a POST that it has dealt with.
	mute bool
}

type recordAttempt struct {
	body, answer string
	status       int
}

func newRecordService(h *harness.Test) *recordService {
	s := &recordService{Endpoint: h.NewEndpoint(), attempts: map[string]recordAttempt{}, records: map[string]string{}}
	s.Handle(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		sent, _ := io.ReadAll(r.Body)
		key, body := r.Header.Get("Idempotency-Key"), string(sent)
		attempt, known := s.attempts[key]
		switch {
		case r.Method == http.MethodDelete:
			delete(s.records, r.URL.Path[1:])
			return
		case known && attempt.body != body:
			w.WriteHeader(http.StatusUnprocessableEntity)
			return
		case !known && strings.HasPrefix(body, "invalid"):
			attempt = recordAttempt{body: body, status: http.StatusBadRequest}
		case !known:
			id := fmt.Sprint("r", len(s.attempts)+1)
			s.records[id] = body
			attempt = recordAttempt{body: body, answer: fmt.Sprintf(`{"id": %q, "note": "%0300d"}`, id, 0)}
		}
		s.attempts[key] = attempt
		if s.mute {
			w.WriteHeader(http.StatusGatewayTimeout)
			return
		}
		w.WriteHeader(cmp.Or(attempt.status, http.StatusCreated))
		_, _ = io.WriteString(w, attempt.answer)
	})
	return s
}

func (s *recordService) setMute(mute bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mute = mute
}

// expect asserts that the service holds records with exactly these bodies, in alphabetical order.
func (s *recordService) expect(t *testing.T, bodies ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := slices.Sorted(maps.Values(s.records)); !slices.Equal(got, bodies) {
		t.Fatalf("the service holds %q, want %q", got, bodies)
	}
}

// rule keeps a record for each Widget that is not retired. Its key is the one that the documentation suggests.
func (s *recordService) rule() string {
	return harness.WidgetRule("register", `
match: '!object.spec.retired'
actions:
  - name: record
    http:
      url: `+s.URL+`
      body: ${object.spec.host}
      key: ${object.metadata.uid}
      save: response.json.id
status:
  id: ${actions.record}
finalizer:
  actions:
    - {name: remove, when: actions.record != nil, http: {method: DELETE, url: "`+s.URL+`/${actions.record}"}}
`)
}

// replaceObject does what kubectl replace does: it keeps the UID, and drops what the manifest lacks.
func replaceObject(h *harness.Test, ref string, edit func(objects.Object)) {
	resource, name, err := h.Client.Locate(ref)
	h.Must(err)
	h.Eventually("a replace of "+ref, func() error {
		object, err := resource.Get(h.Context(), name, metav1.GetOptions{})
		if err == nil {
			object.SetAnnotations(nil)
			object.SetFinalizers(nil)
			edit(object)
			_, err = resource.Update(h.Context(), object, metav1.UpdateOptions{})
		}
		return err
	})
}

// createFromExport makes an object from an exported one, as a restore does.
func createFromExport(h *harness.Test, export objects.Object, name string) {
	object := export.DeepCopy()
	object.SetName(name)
	object.SetUID("")
	object.SetResourceVersion("")
	object.SetManagedFields(nil)
	delete(object.Object, "status")
	_, err := h.Client.ApplyObject(h.Context(), object)
	h.Must(err)
}

// awaitRecord waits until an object has an annotation of a family, such as receipts, that holds a text.
func awaitRecord(h *harness.Test, ref, family, text string) objects.Object {
	return h.AwaitThat(ref, func(object objects.Object) error {
		for key, value := range object.GetAnnotations() {
			if strings.HasPrefix(key, "windvane.dev/"+family) && strings.Contains(value, text) {
				return nil
			}
		}
		return fmt.Errorf("want %s with %s", family, text)
	})
}

func TestAReplacedParentKeepsItsRecord(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	service := newRecordService(h)
	engine := h.Run(service.rule())
	h.Reconcile("a", "host: a")
	h.Reconcile("retired", "host: retired")
	engine.Restart()
	h.Settle()
	for range 3 {
		replaceObject(h, "Widget/a", func(objects.Object) {})
		awaitRecord(h, "Widget/a", "receipts", `"r1"`)
		awaitRecord(h, "Widget/a", "hold", "")
		h.AwaitFinalizers("Widget/a", 1)
	}
	h.NoWrites(engine.Restart)
	service.expect(t, "a", "retired")

	replaceObject(h, "Widget/retired", func(o objects.Object) { o.Object["spec"] = map[string]any{"retired": true} })
	service.AwaitCalls(3)
	h.Await("Widget/retired", `metadata: {finalizers: null, annotations: null}`)
	h.Delete("Widget/a")
	h.AwaitGone("Widget/a")
	service.ExpectCalls("POST / a", "POST / retired", "DELETE /r2", "DELETE /r1")
}

func TestReceiptsThatAreOlderOrAnothersAreWrittenAgain(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	engine := h.Run(harness.WidgetRule("announce", `
actions: [{name: announce, http: {method: PUT, url: "`+endpoint.URL+`/${object.spec.size}", timeout: 10m}}]
`))
	older, other := h.Reconcile("a", "size: 1"), h.Reconcile("b", "size: 5")
	h.Reconcile("a", "size: 2")
	for _, source := range []objects.Object{older, other} {
		overwritten := h.Patch("Widget/a", marksOf(h, source))
		h.AwaitThat("Widget/a", func(o objects.Object) error {
			if maps.Equal(o.GetAnnotations(), overwritten.GetAnnotations()) {
				return fmt.Errorf("want other annotations than %v", o.GetAnnotations())
			}
			return nil
		})
	}
	// The answer to a request is not lost if the receipts go while it is on its way.
	release := endpoint.Hold()
	h.Patch("Widget/a", `spec: {size: 3}`)
	endpoint.AwaitCalls(4)
	replaceObject(h, "Widget/a", func(objects.Object) {})
	release()
	h.AwaitResult("Widget/a", "Reconciled")
	h.NoWrites(engine.Restart)
	endpoint.ExpectCalls("PUT /1", "PUT /5", "PUT /2", "PUT /3")
}

func TestARestoredParentKeepsItsRecord(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	service := newRecordService(h)
	engine := h.Run(service.rule())
	export := h.Reconcile("a", "host: a")
	for range 2 {
		engine.Kill()
		backup := h.Get("Widget/a")
		h.Patch("Widget/a", `metadata: {finalizers: null}`)
		h.Delete("Widget/a")
		engine.Start()
		createFromExport(h, backup, "a")
		h.Await("Widget/a", `status: {id: r1}`)
	}
	h.NoWrites(engine.Restart)

	createFromExport(h, export, "copy")
	h.Await("Widget/copy", `status: {id: r2}`)

	h.Delete("Widget/a")
	h.AwaitGone("Widget/a")
	engine.Restart()
	createFromExport(h, export, "a")
	h.Await("Widget/a", `status: {id: r3}`)
	service.ExpectCalls("POST / a", "POST / a", "DELETE /r1", "POST / a")
}

func TestAnObjectWithNoFinalizerThatIsAppliedAgainStartsAfresh(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	h.Run(harness.WidgetRule("announce", `actions: [{name: announce, http: {method: PUT, url: "`+endpoint.URL+`"}}]`))
	export := h.Reconcile("a", "")
	h.Delete("Widget/a")
	createFromExport(h, export, "a")
	h.AwaitResult("Widget/a", "Reconciled")
	endpoint.ExpectCalls("PUT /", "PUT /")
}

func TestAFinalizerThatIsTakenOffByHandIsSkippedAndReported(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	service := newRecordService(h)
	engine := h.Run(service.rule())
	h.Reconcile("a", "host: a")
	h.Patch("Widget/a", `{metadata: {finalizers: null}, spec: {retired: true}}`)
	h.Settle()
	h.Delete("Widget/a")
	engine.AwaitLog("without being finalized", "r1")
	service.expect(t, "a")
}

// runHibernation starts a rule that holds Deployment/web at no replicas, and patches its Pod template, for Widget/a.
func runHibernation(h *harness.Test) *harness.Engine {
	h.Put("Deployment/web", twoContainerDeployment)
	engine := h.Run(harness.WidgetRule("hibernate", `
related:
  web: {apiVersion: apps/v1, kind: Deployment, name: web}
actions:
  - wait: '!object.spec.blocked'
  - name: hibernate
    when: object.spec.reason != nil
    target: related.web
    revert: true
    patch: {spec: {replicas: 0, template: {metadata: {annotations: {reason: "${object.spec.reason}"}}}}}
`))
	h.Reconcile("a", "reason: night")
	return engine
}

const awakeDeployment = `
metadata: {annotations: null}
spec: {replicas: 5, template: {metadata: {annotations: null}}}`

func TestARevertRecordOutlivesARollback(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := runHibernation(h)
	engine.Restart()
	h.Attempt("a", "blocked: true", "Waiting")
	// A rollback to a revision from before the patch drops the record, and leaves the replicas.
	h.Patch("Deployment/web", `metadata: {annotations: null}`)
	older := awaitRecord(h, "Deployment/web", "revert", `"was":5`)
	h.NoWrites(engine.Restart)

	// A rollback to a later revision brings back an older record, and the template that went with it.
	h.Reconcile("a", "blocked: false, reason: weekend")
	h.Patch("Deployment/web", marksOf(h, older)+"\nspec: {template: {metadata: {annotations: {reason: night}}}}")
	h.Await("Deployment/web", `spec: {template: {metadata: {annotations: {reason: weekend}}}}`)
	h.Reconcile("a", "reason: null")
	h.Expect("Deployment/web", awakeDeployment)
}

func TestAnOlderRevertRecordPutsBackNoOlderValue(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := runHibernation(h)
	older := h.Get("Deployment/web")
	h.Reconcile("a", "reason: null")
	h.Patch("Deployment/web", `spec: {replicas: 7}`)
	h.Reconcile("a", "reason: night")
	h.Patch("Deployment/web", marksOf(h, older))
	awaitRecord(h, "Deployment/web", "revert", `"was":7`)
	engine.Restart()
	h.Delete("Widget/a")
	h.Await("Deployment/web", `spec: {replicas: 7}`)
}

func TestARestoredTargetKeepsItsRevertValues(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := runHibernation(h)
	engine.Kill()
	for _, ref := range []string{"Deployment/web", "Widget/a"} {
		backup := h.Get(ref)
		h.Delete(ref)
		createFromExport(h, backup, backup.GetName())
	}
	createFromExport(h, h.Get("Deployment/web"), "copy")
	copied := h.Get("Deployment/copy")
	engine.Start()
	h.AwaitResult("Widget/a", "Reconciled")
	h.Expect("Deployment/web", `spec: {replicas: 0}`)
	h.Reconcile("a", "reason: null")
	h.Expect("Deployment/web", awakeDeployment)
	h.ExpectUntouched(copied)
}

func TestNothingIsSentThatCannotBeRemembered(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	service := newRecordService(h)
	engine := h.Run(harness.WidgetRule("bulk", `
actions:
  - name: records
    forEach: 1..object.spec.count
    http: {url: "`+service.URL+`", body: "n${item}", key: "${item}", save: response.json}
finalizer:
  actions:
    - {name: remove, forEach: actions.records, http: {method: DELETE, url: "`+service.URL+`/${item.id}"}}
`))
	note := strings.Repeat("x", 50<<10)
	h.Widget("a", `{metadata: {annotations: {note: `+note+`}}, spec: {count: 800}}`)
	h.AwaitResult("Widget/a", "Failed", "no room")
	sent := len(service.Calls())
	engine.Restart()
	h.Attempt("a", "restarted: true", "Failed", "no room")
	h.Delete("Widget/a")
	h.AwaitGone("Widget/a")
	service.expect(t)
	if total := len(service.Calls()); sent < 400 || total != 2*sent {
		t.Errorf("%d records took %d requests to make and remove", sent, total)
	}
}

func TestACorrectedRequestGetsANewKeyOnceNoAttemptIsInDoubt(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	service := newRecordService(h)
	engine := h.Run(service.rule())
	h.Attempt("refused", "host: invalid", "Failed", "400")
	h.Reconcile("refused", "host: corrected")

	h.Attempt("down", "host: invalid-down", "Failed", "400")
	engine.Kill()
	h.Patch("Widget/down", `spec: {host: down}`)
	engine.Start()
	h.AwaitResult("Widget/down", "Reconciled")

	// Both answers are lost. One request has made a record, and the other has not.
	service.setMute(true)
	h.Attempt("made", "host: first", "Failed", "504")
	h.Attempt("unmade", "host: invalid-unmade", "Failed", "504")
	h.Attempt("made", "host: second", "Failed", "504")
	h.Attempt("unmade", "host: unmade", "Failed", "504")
	service.setMute(false)
	h.Reconcile("made", "edit: 1")
	h.Reconcile("unmade", "edit: 1")

	// After a restart the first request is not known, so the 422 for the second proves nothing.
	service.setMute(true)
	h.Attempt("forgotten", "host: forgotten", "Failed", "504")
	engine.Kill()
	h.Patch("Widget/forgotten", `spec: {host: other}`)
	service.setMute(false)
	engine.Start()
	h.AwaitResult("Widget/forgotten", "Failed", "422")
	h.Reconcile("forgotten", "host: forgotten")
	service.expect(t, "corrected", "down", "first", "forgotten", "unmade")
}

func TestAFinalizerGetsItsWholeTimeoutThoughTheClocksDiffer(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	// A RuleTest moves the engine's clock, and not the API server's.
	h.WriteFile("late.yaml", harness.Rule("late", `
watch: {apiVersion: v1, kind: ConfigMap, name: late}
finalizer:
  timeout: 1h
  actions: [{wait: object.data.never != nil}]
`)+`---
apiVersion: windvane.dev/v1alpha1
kind: RuleTest
metadata: {name: late}
spec:
  steps:
    - give: {ConfigMap $NS-own/late: {}}
    - advance: 2h
    - delete: [ConfigMap $NS-own/late]
    - {advance: 50m, restart: true, expect: {ConfigMap $NS-own/late: (present)}}
    - advance: 11m
      errors: [gave up finalizing after 1h]
      expect: {ConfigMap $NS-own/late: (absent)}
`)
	h.Windvane("test", "late.yaml", "--live", "-n", "$NS").OK()
}

func TestAControllerThatKeepsOverwritingReceiptsCausesNoRequest(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint := h.NewEndpoint()
	h.Run(harness.WidgetRule("announce", `
actions: [{name: announce, http: {method: PUT, url: "`+endpoint.URL+`/${object.metadata.name}"}}]
`))
	source := marksOf(h, h.Reconcile("source", ""))
	h.Reconcile("replica", "")
	for range 9 {
		h.Patch("Widget/replica", source)
		awaitRecord(h, "Widget/replica", "receipts", "/replica")
	}
	h.AwaitEvent(`{type: Warning, reason: Fight}`, "replica")
	endpoint.ExpectCalls("PUT /source", "PUT /replica")
}

// signAsUnnamed rewrites an object's receipts or revert record without the fields that let it survive a restore.
func signAsUnnamed(h *harness.Test, ref, binding string) {
	ledger := func(key string) []byte {
		value, err := base64.StdEncoding.DecodeString(h.Field("Secret/windvane.$INSTANCE", "data."+key))
		h.Must(err)
		return value
	}
	added := regexp.MustCompile(`,"on":"[^"]*"(,"u?id":"[^"]*")?,"serial":\d+`)
	for key, value := range h.Get(ref).GetAnnotations() {
		payload := added.ReplaceAllString(strings.SplitN(value, " ", 3)[2], "")
		mac := hmac.New(sha256.New, ledger("key"))
		fmt.Fprintf(mac, "%s\x00%s\x00%s", ledger("id"), binding, payload)
		signed := "v1 " + base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18]) + " " + payload
		h.Patch(ref, fmt.Sprintf("metadata: {annotations: {%s: %q}}", key, signed))
	}
}

func TestATriggerMakesRecordsNameTheirObjects(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	endpoint, proxy := h.NewEndpoint(), h.NewProxy()
	target := h.Put("ConfigMap/target", `data: {value: theirs}`)
	engine := h.Run(harness.WidgetRule("both", `
related:
  target: {apiVersion: v1, kind: ConfigMap, name: target}
actions:
  - {name: announce, http: {method: PUT, url: "`+endpoint.URL+`"}}
  - {name: override, target: related.target, revert: true, patch: {data: {value: ours}}}
`))
	h.Reconcile("a", "")
	h.Settle()
	engine.Kill()
	signAsUnnamed(h, "Widget/a", "receipts\x00both")
	signAsUnnamed(h, "ConfigMap/target", "revert\x00"+string(target.GetUID()))
	engine.User = proxy.User
	h.NoWrites(engine.Start)
	if marks := marksOf(h, h.Get("Widget/a")) + marksOf(h, h.Get("ConfigMap/target")); strings.Contains(marks, "serial") {
		t.Fatalf("the records have a field that they should have lost: %s", marks)
	}
	// The request holds for the retries of its pass too.
	proxy.Inject(harness.Times(1, harness.On(http.MethodPatch, "/configmaps/", harness.Refuse(http.StatusConflict))))
	h.Windvane("trigger", "widgets.test.example/a", "-n", "$NS").OK()
	awaitRecord(h, "Widget/a", "receipts", `"on":"Widget.test.example/`)
	awaitRecord(h, "ConfigMap/target", "revert", `"on":"ConfigMap/`)
	endpoint.ExpectCalls("PUT /")
}
