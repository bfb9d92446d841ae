package e2e

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"windvane.dev/windvane/test/harness"
)

func TestValuesStayWhatTheyAre(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("copy", `
actions:
  - name: config
    apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: copy}
      data:
        whole: ${object.spec.text}
        inside: <${object.spec.text}>
        million: ${object.spec.million}
        large: is ${object.spec.large + 2}
        parsed: ${fromJSON(toJSON(object.spec)).large}
  - name: gadget
    apply: {apiVersion: test.example/v1, kind: Gadget, metadata: {name: copy}, spec: "${object.spec}"}
status:
  text: ${object.spec.text}
  large: ${object.spec.large}
`))
	const numbers = "million: 1000000, large: 9007199254740993"
	for _, text := range []string{"yes", "1e3", "null", "${object.kind}", "$${x}", "a: 1\nkind: Secret\n---\n- b", "\"' #é\t\u2028"} {
		h.Reconcile("a", fmt.Sprintf("text: %q, %s", text, numbers))
		h.Expect("ConfigMap/copy", fmt.Sprintf(`data: {whole: %q, inside: %q}`, text, "<"+text+">"))
		h.Expect("Gadget/copy", fmt.Sprintf(`spec: {text: %q, %s}`, text, numbers))
		h.Expect("Widget/a", fmt.Sprintf(`status: {text: %q, large: 9007199254740993}`, text))
	}
	h.Expect("ConfigMap/copy", `data: {million: "1000000", large: is 9007199254740995, parsed: "9007199254740993"}`)
	h.NoWrites(engine.Restart)
}

func TestAParentWithTheLongestName(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("far")
	engine := h.Run(harness.WidgetRule(strings.Repeat("r", 63), `
finalizer: {}
actions:
  - name: child
    apply: {apiVersion: v1, kind: Service, metadata: {name: "${dnsName(object.metadata.name, 'web')}", namespace: $NS-far}, spec: {ports: [{port: 80}]}}
  - event: {reason: Seen, message: hello}
`))
	stem := strings.Repeat("a", 252)
	h.Reconcile(stem+"1", "")
	h.Reconcile(stem+"2", "")
	h.AwaitEvent(`{involvedObject: {name: `+stem+`1}}`, "hello")
	engine.Restart()
	h.Delete("Widget/" + stem + "1")
	h.AwaitGone("Widget/" + stem + "1")
	if children := h.List("Service/$NS-far", ""); len(children) != 1 {
		t.Errorf("want the child of the second parent, got %d", len(children))
	}
}

func TestAKeyDroppedFromStringDataLeavesTheSecret(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	engine := h.Run(harness.WidgetRule("secret", `
actions:
  - name: secret
    apply: {apiVersion: v1, kind: Secret, metadata: {name: child}, stringData: "${object.spec.values}"}
`))
	h.Reconcile("a", "values: {kept: 1, dropped: two}")
	h.Expect("Secret/child", `data: {kept: MQ==, dropped: dHdv}`)
	h.Reconcile("a", "values: {dropped: null}")
	h.Expect("Secret/child", `data: {kept: MQ==, dropped: null}`)
	h.Patch("Secret/child", `data: {kept: dHdv}`)
	h.Await("Secret/child", `data: {kept: MQ==}`)
	h.NoWrites(engine.Restart)
}

func TestSecretValuesAreRedacted(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	const token = "hunter2/and+more"
	h.Put("Secret/source", `stringData: {token: `+token+`}`)
	h.Webhook("Secret", func(object []byte) (string, error) {
		var secret corev1.Secret
		if err := json.Unmarshal(object, &secret); err != nil || secret.Name != "refused" {
			return "[]", err
		}
		value := secret.Data["value"]
		return "", errors.New("too weak: " + string(value) + " or " + base64.StdEncoding.EncodeToString(value))
	})
	endpoint, pager := h.NewEndpoint(), h.NewEndpoint()
	endpoint.Handle(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.RequestURI+" "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	})
	const secret, stringData = `secret(related.source, 'token')`, "apiVersion: v1, kind: Secret, metadata: {name: refused}, stringData"
	cases := []struct{ rule, action, cause string }{
		{"copied", `apply: {` + stringData + `: {value: "${` + secret + `}"}}`, "too weak"},
		{"literal", `apply: {` + stringData + `: {value: "hunter${1 + 1}-literal"}}`, "too weak"},
		{"generated", `create: {` + stringData + `: {value: "hunter2${random(12)}"}}`, "too weak"},
		{"label", `apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {k: "${upper(` + secret + `)}!"}}}`, "labels"},
		{"number", `apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: "${int(` + secret + `)}"}}`, "int"},
		{"url", `http: {method: PUT, url: "` + endpoint.URL + `/${` + secret + `}?t=${` + secret + `}"}`, "401"},
		{"header", `http: {method: PUT, url: "` + endpoint.URL + `", headers: {Authorization: "Basic ${toBase64(` + secret + `)}"}}`, "401"},
	}
	var rules []string
	for _, c := range cases {
		rules = append(rules, harness.RuleFor(c.rule, `
related:
  source: {apiVersion: v1, kind: Secret, name: source}
actions: [{name: act, `+c.action+`}]
hooks:
  errored: [{name: page, http: {method: POST, url: "`+pager.URL+`", body: "${error.message}"}}]
`))
	}
	engine := h.NewEngine(rules...)
	engine.Flags = []string{"--log-level", "debug"}
	engine.Start()
	for _, c := range cases {
		h.Attempt(c.rule, "", "Failed", c.cause)
	}
	shown := fmt.Sprint(pager.AwaitCalls(len(cases)), "\n", engine.Status(), "\n", engine.Log())
	for _, object := range append(h.List("Widget", ""), h.List("Event", "")...) {
		shown += fmt.Sprintln(object.Object)
	}
	// The second is how "hunter" begins in base64.
	if leaks := regexp.MustCompile(`(?i).*(hunter2|aHVudGVy).*`).FindAllString(shown, 5); leaks != nil {
		t.Errorf("a Secret's value shows in:\n%s", strings.Join(leaks, "\n"))
	}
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
	if sent.Path != "/records/"+value+"/end" || strings.Count(sent.EscapedPath(), "/") != 3 || sent.Query().Get("q") != value {
		t.Errorf("got %s", calls[0].URI)
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.WriteFile("large.yaml", harness.WidgetRule("large", strings.Repeat("# padding\n", 4<<20/10)))
	h.Windvane("check", "large.yaml").Exits(1).Prints("4 MiB")
	h.WriteFile("deep.yaml", harness.WidgetRule("deep", "status: "+strings.Repeat("{a: ", 101)+"1"+strings.Repeat("}", 101)))
	h.Windvane("check", "deep.yaml").Exits(1).Prints("100")

	endpoint := h.NewEndpoint()
	endpoint.Answer(http.StatusOK, strings.Repeat("x", 4<<20+1))
	h.Run(
		harness.RuleFor("items", `actions: [{forEach: 0..object.spec.size, log: "item ${item}"}]`),
		harness.RuleFor("reply", `actions: [{name: fetch, http: {url: "`+endpoint.URL+`", save: response.status}}]`),
		harness.RuleFor("runaway", `actions: [{wait: "let r = 1..object.spec.size; all(r, {all(r, {all(r, {# > 0})})})"}]`),
	)
	h.Attempt("items", "size: 100000", "Failed", "forEach", "100,000")
	h.Attempt("reply", "", "Failed", "4 MiB")
	h.Attempt("runaway", "size: 10000", "Failed", "limit")
	h.Reconcile("runaway", "size: 2")
}
