package e2e

import (
	"io"
	"net/http"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestAShortSecretThatIsEchoedReachesNoStatus(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Put("Secret/account", `stringData: {user: shop, password: hunter22, pin: qzx7, tier: gold}`)
	h.Put("Gadget/gold", `spec: {complaint: "the pin qzx7 is wrong"}`)
	endpoint := h.NewEndpoint()
	endpoint.Handle(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("Login")) })
	h.Run(harness.Rule("login", `
watch: {apiVersion: test.example/v1, kind: Widget, namespace: $NS}
related:
  account: {apiVersion: v1, kind: Secret, name: account}
  gadgets: {apiVersion: test.example/v1, kind: Gadget}
actions:
  - name: login
    http:
      url: `+endpoint.URL+`
      headers: {Login: "${secret(related.account, 'user')}:${secret(related.account, 'password')}"}
      save: response.body
status:
  version: ${hash(related.account.data)}
  echo: ${actions.login}
  complaint: ${related.gadgets[0].spec.complaint}
  names: ["${object.metadata.name}", "${related.gadgets[0].metadata.name}"]
conditions:
  - {type: Ready, status: true, message: "${actions.login}"}
`))
	h.Widget("shop", "")
	h.Await("Widget/shop", `
status:
  echo: "shop:(redacted)"
  complaint: "the pin (redacted) is wrong"
  names: [shop, gold]
  conditions: [{message: "shop:(redacted)"}]`)
}
