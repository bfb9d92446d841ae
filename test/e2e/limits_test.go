package e2e

import (
	"net/http"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestInputPastALimitIsRefused(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.WriteFile("large.yaml", harness.WidgetRule("large", strings.Repeat("# padding\n", 4<<20/10)))
	h.Windvane("check", "large.yaml").Exits(1).Prints("4 MiB")
	h.WriteFile("deep.yaml",
		harness.WidgetRule("deep", "status: "+strings.Repeat("{a: ", 101)+"1"+strings.Repeat("}", 101)))
	h.Windvane("check", "deep.yaml").Exits(1).Prints("100")

	endpoint := h.NewEndpoint()
	endpoint.Answer(http.StatusOK, strings.Repeat("x", 4<<20+1))
	h.Run(
		harness.RuleFor("items", `actions: [{forEach: 0..object.spec.size, log: "item ${item}"}]`),
		harness.RuleFor("reply", `actions: [{name: fetch, http: {url: "`+endpoint.URL+`", save: response.status}}]`),
		harness.RuleFor("runaway",
			`actions: [{wait: "let r = 1..object.spec.size; all(r, {all(r, {all(r, {# > 0})})})"}]`),
	)
	h.Attempt("items", "size: 100000", "Failed", "forEach", "100,000")
	h.Attempt("reply", "", "Failed", "4 MiB")
	h.Attempt("runaway", "size: 10000", "Failed", "limit")
	h.Reconcile("runaway", "size: 2")
}

func TestAParentWithTheLongestName(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.NewNamespace("far")
	engine := h.Run(harness.WidgetRule(strings.Repeat("r", 63), `
finalizer: {}
actions:
  - name: child
    apply:
      apiVersion: v1
      kind: Service
      metadata: {name: "${dnsName(object.metadata.name, 'web')}", namespace: $NS-far}
      spec: {ports: [{port: 80}]}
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
