package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"windvane.dev/windvane/test/harness"
)

// uiRule gives each Widget a ConfigMap, and then waits or fails as the Widget says.
var uiRule = harness.WidgetRule("sites", `
match: object.spec.off != true
related:
  settings: {apiVersion: v1, kind: ConfigMap, name: settings, optional: true}
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${object.metadata.name}"}
      data: {colour: "${related.settings.data.colour ?? 'none'}"}
  - {name: refuse, when: object.spec.fail != nil, fail: "${object.spec.fail}"}
  - {name: gate, wait: object.spec.wait != true, message: the gate is shut}
`)

const uiWidget = "/objects/test.example/v1/Widget/$NS/"

type uiAnswer struct {
	code    int
	header  http.Header
	cookies []*http.Cookie
}

// uiRequest sends one request, and follows no redirect. A host replaces that of the address in the Host header.
func uiRequest(t *testing.T, method, address, host string, cookies ...*http.Cookie) uiAnswer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Host = host
	for _, cookie := range cookies {
		request.AddCookie(cookie)
	}
	response, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	return uiAnswer{code: response.StatusCode, header: response.Header, cookies: response.Cookies()}
}

func expectNotShown(t *testing.T, body string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(body, text) {
			t.Errorf("want no %q in: %s", text, harness.PageText(body))
		}
	}
}

func TestUIAnswersOnlyReadsWithItsTokenOnLoopback(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	ui, other := h.StartUI(), h.StartUI()

	first := uiRequest(t, http.MethodGet, ui.Origin+"//rules/a?q=b&token="+ui.Token, "")
	cookies := first.cookies
	if first.header.Get("Location") != "/rules/a?q=b" || len(cookies) != 1 || !cookies[0].HttpOnly {
		t.Fatalf("want the token moved from the address to a cookie, got %v", first.header)
	}
	stale := []*http.Cookie{{Name: cookies[0].Name, Value: other.Token}}
	for _, c := range []struct {
		method, path, host string
		cookies            []*http.Cookie
		want               int
	}{
		{http.MethodGet, "/", "", cookies, http.StatusOK},
		{http.MethodHead, "/", "localhost:8000", cookies, http.StatusOK},
		{http.MethodGet, "/static/style.css", "", cookies, http.StatusOK},
		{http.MethodGet, "/", "", nil, http.StatusForbidden},
		{http.MethodGet, "/static/style.css", "", nil, http.StatusForbidden},
		{http.MethodGet, "/?token=", "", nil, http.StatusForbidden},
		{http.MethodGet, "/?token=" + other.Token, "", nil, http.StatusForbidden},
		{http.MethodGet, "/", "", stale, http.StatusForbidden},
		{http.MethodGet, "/", "site.example", cookies, http.StatusMisdirectedRequest},
		{http.MethodGet, "/?token=" + ui.Token, "localhost.site.example", nil, http.StatusMisdirectedRequest},
		{http.MethodPost, "/", "", cookies, http.StatusMethodNotAllowed},
		{http.MethodPut, "/rules/a", "", cookies, http.StatusMethodNotAllowed},
		{http.MethodDelete, "/rules/a?token=" + ui.Token, "", nil, http.StatusMethodNotAllowed},
	} {
		response := uiRequest(t, c.method, ui.Origin+c.path, c.host, c.cookies...)
		policy := response.header.Get("Content-Security-Policy")
		if response.code != c.want || !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%+v: got %d with the policy %q", c, response.code, policy)
		}
	}

	ui.Await("/", "No engine has run here")
	address, err := url.Parse(ui.Origin)
	h.Must(err)
	h.Windvane("ui", "--port", address.Port()).Exits(1).Prints("is in use", "--port 0")
	h.Must(ui.Process.Stop(time.Minute))
	if code := ui.Process.ExitCode(); code != 0 {
		t.Errorf("the exit status after a signal is %d", code)
	}
}

func TestUILeadsToTheStuckObjectAndFollowsIt(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("ConfigMap/settings", "data: {colour: blue}")
	h.Run(uiRule)
	h.Reconcile("fine", "size: 1")
	h.Widget("unmatched", "spec: {\"off\": true}")
	h.Attempt("stuck", "wait: true", "Waiting")
	h.Attempt("broken", "fail: it is too large", "Failed")
	h.User = h.Neighbour(t, h.Namespace+"-viewer").User
	ui := h.StartUI()

	ui.Await("/", "1 object needs attention", "Failed $NS/ broken Widget sites refuse", "it is too large",
		"Waiting $NS/ stuck Widget sites gate", "Running sites Widget 3")
	rule := ui.Await("/rules/sites", "Looks up", "until: object.spec.wait != true 1 Waiting", "1 Failed", "OK $NS/ fine")
	expectNotShown(t, rule, "/unmatched")
	expectNotShown(t, ui.Await("/rules/sites?state=Waiting,OK&q=STUCK", "$NS/ stuck"), "/fine", "/broken")
	expectNotShown(t, ui.Await("/objects?q=at:refuse", "$NS/ broken"), "/stuck")
	ui.Await("/rules/sites?q=nothing&page=9", "Nothing fits")
	ui.Await(uiWidget+"stuck", "ConfigMap stuck Ready sites config", "1 found related.settings",
		"waiting gate wait", "object.spec.wait is true")
	ui.Await("/objects/core/v1/ConfigMap/$NS/stuck", "Marked by sites for Widget $NS/stuck", "No rule watches")
	ui.Await(uiWidget+"unmatched", "no match object.spec.off != true")

	h.Reconcile("stuck", "wait: false")
	h.Delete("Widget/broken")
	ui.Await(uiWidget+"stuck", "done gate wait", "Reconciled result")
	ui.Await("/rules/sites", "All 2 OK 2")
	ui.Await("/", "Nothing needs attention")
	for _, path := range []string{uiWidget + "broken", "/rules/none", "/objects/core/v1/Nothing/a", "/elsewhere"} {
		ui.Await(path, "Not found")
		if code, _ := ui.Get(path); code != http.StatusNotFound {
			t.Errorf("%s has the status %d", path, code)
		}
	}

	// Pages that are open ask again and again, and the watches answer that.
	h.Eventually("three seconds in which the pages list nothing", func() error {
		before := len(h.Requests())
		h.Consistently("the pages to show", 3*time.Second, func() error {
			ui.Await("/rules/sites", "All 2")
			ui.Await(uiWidget+"stuck", "done gate")
			return nil
		})
		if lists := h.Requests()[before:].Verb("list"); before == 0 || len(lists) > 0 {
			return fmt.Errorf("after %d requests they have sent %v", before, lists)
		}
		return nil
	})
	if writes := h.Requests().Writes(); len(writes) > 0 {
		t.Errorf("the pages have sent %v", writes)
	}
}

func TestUIKeepsTextAsTextAndShowsNoSecretValue(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const markup, password, rotated = `</td><img src=x>"'&{{.}}`, "correct-horse-battery", "staple-of-the-day"
	h.Put("Secret/source", "stringData: {password: "+password+"}")
	engine := h.Run(harness.WidgetRule("copies", `
related:
  source: {apiVersion: v1, kind: Secret, name: source}
actions:
  - name: secret
    apply: {apiVersion: v1, kind: Secret, metadata: {name: copy}, data: "${related.source.data}"}
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: copy}
      data: {url: "db://${secret(related.source, 'password')}", note: "${object.spec.note}"}
  - name: gate
    wait: secret(related.source, "password") == "<b>"
    message: ${object.spec.note}
`))
	h.Attempt("a", fmt.Sprintf("note: %q", markup), "Waiting")
	ui := h.StartUI()
	ui.Await("/", markup)
	// With the engine stopped, the explanation has diffs from the old values to the new ones.
	engine.Stop()
	h.Put("Secret/source", "stringData: {password: "+rotated+"}")
	h.Patch("Widget/a", fmt.Sprintf("spec: {note: %q}", markup+"!"))

	for path, text := range map[string]string{
		"/": markup, "/objects": markup, "/rules/copies": `== "<b>"`, uiWidget + "a": "data.url: (redacted)",
		"/objects/core/v1/Secret/$NS/source": "No rule watches this Secret", "/objects/core/v1/Secret/$NS/copy": "Marked by",
		"/rules/" + url.PathEscape(markup): "has no rule", "/objects?q=" + url.QueryEscape(markup): markup,
	} {
		body := ui.Await(path, text)
		expectNotShown(t, body, "<img src=x", `"<b>"`)
		for _, value := range []string{password, rotated} {
			expectNotShown(t, body, value, base64.StdEncoding.EncodeToString([]byte(value)))
		}
	}
}

func TestUISaysWhatIsDeniedAndWhenItIsDisconnected(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(uiRule)
	h.Attempt("stuck", "wait: true", "Waiting")
	h.Reconcile("fine", "size: 1")

	h.User = h.ServiceAccount("reader")
	ui := h.StartUI()
	ui.Await("/", "Denied with your permissions", "cannot list configmaps")
	h.Grant("reader", `{apiGroups: ["", test.example], resources: [secrets, widgets], verbs: [list, watch]}`)
	ui.Await("/rules/sites", "Which objects are stuck is not known", "Unlisted $NS/ stuck")
	statusOnly := `{apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}`
	h.Grant("reader", statusOnly)
	ui = h.StartUI()
	ui.Await("/rules/sites", "You may not read the text of rule sites", "Waiting $NS/ stuck")
	ui.Await(uiWidget+"stuck", "Denied with your permissions", "widgets.test.example")
	h.StartUI("--rules", engine.Rules).Await("/rules/sites", "Looks up", "Denied with your", "Waiting $NS/ stuck")

	h.Grant("reader", statusOnly, `{apiGroups: [test.example], resources: [widgets], verbs: [get, list, watch]}`)
	proxy := h.UseProxy()
	ui = h.StartUI("--rules", engine.Rules)
	ui.Await(uiWidget+"stuck", "ConfigMap stuck Ready", "waiting gate wait")
	ui.Await("/rules/sites", "OK $NS/ fine")

	proxy.Inject(func(*http.Request) harness.Fault { return harness.Drop })
	proxy.Disconnect()
	ui.Await("/rules/sites", "Disconnected from the cluster", "last seen", "Waiting $NS/ stuck", "OK $NS/ fine")
	h.Reconcile("stuck", "wait: false")
	proxy.Heal()
	h.Eventually("the page to catch up", func() error {
		_, body := ui.Get("/rules/sites")
		if strings.Contains(body, "Disconnected from the cluster") {
			return fmt.Errorf("it shows %s", harness.PageText(body))
		}
		return ui.Shows(body, "OK $NS/ stuck")
	})
}

// runOverDeleteLimit runs a rule with guardFeature on four Widgets, with a limit of three deletes.
func runOverDeleteLimit(h *harness.Test, rule string) *harness.Engine {
	h.Put("ConfigMap/settings", `data: {ingress: "on"}`)
	engine := h.NewEngine(rule)
	engine.Flags = []string{"--max-deletes=3"}
	engine.Start()
	for _, name := range []string{"a", "b", "c", "d"} {
		h.Reconcile(name, "size: 1")
	}
	return engine
}

func TestUIShowsWhatIsHeld(t *testing.T) {
	t.Parallel()
	rule := harness.WidgetRule("r", guardFeature)
	h := suite.Test(t)
	engine := runOverDeleteLimit(h, rule)
	ui := h.StartUI()
	ui.Await("/rules/r/held", "Nothing of this rule is held")

	engine.WriteRule(strings.Replace(rule, `"other-$`, `"renamed-$`, 1))
	ui.Await("/", "1 rule needs attention", "Held r")
	ui.Await("/rules/r", "See what is held", "The last good revision")
	ui.Await("/rules/r/held", `- metadata: {name: "other-`, `+ metadata: {name: "renamed-`, "create 4 delete 4",
		"delete ConfigMap $NS/other-a", "windvane approve r --instance $INSTANCE -n $NS")

	engine.WriteRule(rule)
	engine.AwaitState("r", "Running")
	h.Put("ConfigMap/settings", `data: {ingress: "off"}`)
	ui.Await("/rules/r/held", "4 objects held by the delete guard", "delete ConfigMap $NS/feature-d")
}

func TestUIShowsWhatIsHeldDuringARollout(t *testing.T) {
	t.Parallel()
	rule := harness.WidgetRule("r", "rollout: {steps: [{percent: 100, pause: manual}]}"+guardFeature)
	h := suite.Test(t)
	engine := runOverDeleteLimit(h, rule)
	engine.WriteRule(strings.Replace(rule, "actions:\n", `actions:
    - {name: new, apply: {apiVersion: v1, kind: ServiceAccount, metadata: {name: "${object.metadata.name}"}}}
`, 1))
	engine.AwaitRollout("r", "Paused", 4)
	ui := h.StartUI()

	h.Put("ConfigMap/settings", `data: {ingress: "off"}`)
	ui.Await("/rules/r/held", "4 objects held by the delete guard", "delete ConfigMap $NS/feature-d")
	h.Put("ConfigMap/settings", `data: {ingress: "on"}`)
	engine.AwaitState("r", "RollingOut")

	engine.Windvane("rollout", "abort", "r").OK()
	ui.Await("/rules/r/held", "windvane approve r", "delete ServiceAccount $NS/d")
}

func TestCommandsKnowATenantRuleInALocalFile(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	startWithTenants(h)
	rule := tenantRule("$NS-a", "web", copySize)
	h.Apply(rule)
	h.AwaitObjectState("Rule/$NS-a/web", "Running")
	file := h.WriteFile("web.yaml", rule)
	h.Windvane("status", "--wait", "--rules", file, "--instance", "$INSTANCE", "--timeout", "1m").OK()

	h.Grant("reader", `{apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}`)
	h.User = h.ServiceAccount("reader")
	h.StartUI("--rules", file).Await("/rules/$NS-a%2Fweb", "Does, in order")
}

func TestUIKeepsTheRulesOfTenantsApart(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	startWithTenants(h)
	for _, namespace := range []string{"$NS-a", "$NS-b"} {
		h.Apply(tenantRule(namespace, "web", copySize))
		h.Widget(namespace+"/web", "spec: {size: 1}")
		h.AwaitResult("Widget/"+namespace+"/web", "Reconciled")
	}
	ui := h.StartUI()
	if path := h.Expand("/rules/$NS-a%2Fweb"); !strings.Contains(ui.Await("/", "$NS-a/web", "$NS-b/web"), path) {
		t.Errorf("the overview has no link to %s", path)
	}
	other := h.Expand("$NS-b")
	expectNotShown(t, ui.Await("/rules/$NS-a%2Fweb", "Does, in order", "OK $NS-a/ web"), other)
	expectNotShown(t, ui.Await("/objects/test.example/v1/Widget/$NS-a/web", "ConfigMap web Ready $NS-a/web",
		"What rule $NS-a/web would do now", "Reconciled result"), other)
}

func TestUIWorksWithTheRoleOfAReader(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	putRules(h, "rules", "$INSTANCE", treeRules)
	configMapEngine(h).Start()
	h.Attempt("a", "size: 1", "Waiting")
	stuckPod(h, "a", "no such image")
	becomeReader(h, treeRules)
	ui := h.StartUI()
	ui.Await("/rules/app", "Does, in order", "Waiting $NS/ a")
	ui.Await(uiWidget+"a", "Deployment a NotReady app web", "ConfigMap a-part Ready parts config",
		"Children may be missing. cannot list secrets", "What rule app would do now", "Made without the signing key")

	h.Grant("reader", `{apiGroups: ["", apps], resources: [pods, replicasets], verbs: [list, watch]}`)
	h.StartUI().Await(uiWidget+"a", "Pod a-1-x Failed ImagePullBackOff: no such image")
}
