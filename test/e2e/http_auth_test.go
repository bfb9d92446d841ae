package e2e

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"

	"windvane.dev/windvane/test/harness"
)

func TestHTTPOAuth2TokenIsSharedRenewedAndHidden(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	directory := h.NewEndpoint().AsDirectory()
	h.Put("Secret/client", `stringData: {secret: wrong}`)
	rule := harness.WidgetRule("members", `
related:
  client: {apiVersion: v1, kind: Secret, name: client}
actions:
  - name: size
    http:
      method: PUT
      url: `+directory.URL+`/${object.metadata.name}/${object.spec.size}
      auth: &auth
        oauth2:
          tokenURL: `+directory.URL+`/token
          clientID: me
          clientSecret: ${secret(related.client, "secret")}
      save: response.json.caller
  - name: members
    http:
      url: `+directory.URL+`/members
      auth: *auth
      pages: {next: response.json.nextCursor, param: cursor}
      save: map(response.json.members, .email)
status:
  caller: ${actions.size}
  members: ${actions.members}
`)
	engine := h.Run(rule)
	h.Attempt("a", "size: 1", "Failed", "cannot get an OAuth2 token: the token endpoint answered 401")
	h.Patch("Secret/client", `stringData: {secret: first}`)
	h.Await("Widget/a", `status: {caller: Bearer (redacted), members: [a@example.com, b@example.com]}`)
	h.Reconcile("b", "size: 1")
	if directory.Tokens() != 1 {
		t.Errorf("two objects needed %d tokens", directory.Tokens())
	}

	directory.Revoke()
	before := len(directory.Calls())
	h.Reconcile("a", "size: 2")
	calls := directory.Calls()[before:]
	if fmt.Sprint(calls) != "[PUT /a/2 POST /token grant_type=client_credentials PUT /a/2]" ||
		calls[0].Key() != calls[2].Key() {
		t.Errorf("after a 401 came %v", calls)
	}

	before = len(directory.Calls())
	h.NoWrites(func() {
		h.Patch("Secret/client", `stringData: {secret: second}`)
		engine.Restart()
		directory.AwaitCalls(before + 5)
	})
	if calls = directory.Calls()[before:]; strings.Contains(fmt.Sprint(calls), "PUT") || directory.Tokens() != 3 {
		t.Errorf("a new secret and a restart caused %v", calls)
	}
	if shown := engine.Log() + fmt.Sprint(h.Get("Widget/a")); strings.Contains(shown, harness.DirectoryToken) {
		t.Errorf("a token is in %s", shown)
	}

	before = len(directory.Calls())
	edited := h.WriteFile("edited.yaml", strings.Replace(rule, "${object.spec.size}", "other", 1))
	engine.Windvane("plan", edited).Prints("PUT to " + directory.Host)
	if calls = directory.Calls()[before:]; len(calls) > 0 {
		t.Errorf("plan sent %v", calls)
	}
}

func TestHTTPOAuth2OfTenants(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	directory, other := h.NewEndpoint().AsDirectory(), h.NewEndpoint()
	startWithTenants(h, "--tenant-hosts", directory.Host)
	withTokenURL := func(tokenURL string) string {
		return `
actions:
  - name: call
    http:
      url: ` + directory.URL + `/members
      allowedHosts: [127.0.0.1]
      auth: {oauth2: {tokenURL: "` + tokenURL + `/token", clientID: me, clientSecret: same}}
`
	}
	h.Apply(tenantRule("$NS-a", "caller", withTokenURL("${object.spec.login}")) +
		tenantRule("$NS-b", "caller", withTokenURL("${object.spec.login}")) +
		tenantRule("$NS-a", "literal", withTokenURL(other.URL)))
	h.AwaitObjectState("Rule/$NS-a/literal", "Invalid", "--tenant-hosts")
	h.Attempt("$NS-a/caller", "login: "+other.URL, "Failed", other.Host+" is not in the instance's --tenant-hosts")
	h.Reconcile("$NS-a/caller", "login: "+directory.URL)
	h.Reconcile("$NS-b/caller", "login: "+directory.URL)
	if directory.Tokens() != 2 {
		t.Errorf("two tenants got %d tokens", directory.Tokens())
	}
	other.ExpectCalls()
}

func TestHTTPClientCertificate(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.TLS.PeerCertificates[0].DNSNames[0])
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	issue := func(name string) {
		certificate, key, err := cert.GenerateSelfSignedCertKey(name, nil, nil)
		h.Must(err)
		h.Put("Secret/tls", fmt.Sprintf("stringData: {ca: %q, cert: %q, key: %q}", ca, certificate, key))
	}
	h.Put("Secret/tls", fmt.Sprintf("stringData: {ca: %q, cert: %[1]q, key: broken}", ca))
	h.Run(harness.WidgetRule("mutual", `
related:
  tls: {apiVersion: v1, kind: Secret, name: tls}
actions:
  - name: call
    http:
      method: PUT
      url: `+server.URL+`/${object.spec.size}
      ca: ${secret(related.tls, "ca")}
      clientCert:
        cert: ${secret(related.tls, "cert")}
        key: ${secret(related.tls, "key")}
      save: response.body
status:
  client: ${actions.call}
`))
	h.Attempt("a", "size: 1", "Failed", "cert and key must be a pair")
	issue("first.example")
	h.Await("Widget/a", `status: {client: first.example}`)

	// A renewed certificate repeats nothing, and the next request does not reuse the old one's connection.
	h.NoWrites(func() { issue("second.example") })
	h.Reconcile("a", "size: 2")
	h.Expect("Widget/a", `status: {client: second.example}`)
}

// directoryWork is the ordinary work of examples/directory-groups.
func directoryWork(f *fleet) {
	const namespaces = fleetSize / 4
	directory := f.endpoint.AsDirectory()
	f.Put("Secret/$NS-engine/directory-client", `stringData: {id: me, secret: first}`)
	f.create(namespaces, "Namespace/group-$I", `metadata: {labels: {example.com/directory-group: shop}}`)
	f.await(namespaces, "RoleBinding/*", ours, `subjects: [name: "oidc:a@example.com", name: "oidc:b@example.com"]`)
	f.whileDown(func() {
		directory.Revoke()
		f.Patch("Secret/$NS-engine/directory-client", `stringData: {secret: second}`)
	})
	f.removeNamespaces(namespaces, "group-$I")
	f.await(0, "RoleBinding/*", ours, "")
}
