package bench

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"

	"k8s.io/client-go/util/cert"
)

// httpFeatures are those that reach an endpoint or another cluster.
func httpFeatures() []feature {
	// calling takes the message from the response to a request with these options.
	calling := func(options string) string {
		return plainWith("object.spec.message", "actions.call", "actions:", credentialsLookup+`actions:
  - name: call
    http: {url: "${object.spec.url}", allowedHosts: [127.0.0.1], key: a, save: response.body, `+options+`}`)
	}
	const (
		oauth2 = `auth: {oauth2: {tokenURL: "${object.spec.url}/token", clientID: me, clientSecret: secret}}`
		mutual = `ca: '${secret(related.login, "ca")}',
      clientCert: {cert: '${secret(related.login, "cert")}', key: '${secret(related.login, "key")}'}`
	)
	const objects = manyObjects / 3
	return []feature{
		{name: "post", objects: objects, spec: calling("json: {to: a}"), prepare: greet(isPost)},
		{name: "form", objects: objects, prepare: greet(isFormWithLogin),
			spec: calling("form: {to: a}, auth: {basic: {username: me, password: secret}}")},
		{name: "oauth2", objects: objects, spec: calling("json: {to: a}, " + oauth2), prepare: greet(hasToken)},
		{name: "clientCert", objects: objects, spec: calling("json: {to: a}, " + mutual), prepare: greetOverMutualTLS},
		{name: "pages", objects: 4, items: 1000, prepare: servePages, spec: strings.Replace(
			counting("len(actions.list) / 10"), "actions:", "actions:"+pagedRequest, 1)},
		{name: "kubeconfig", objects: manyObjects, prepare: putKubeconfigs,
			spec: withOption(`cluster: {namespace: "${object.metadata.namespace}", name: kubeconfig}`)},
	}
}

const credentialsLookup = "related: {login: {apiVersion: v1, kind: Secret, namespace: $NS, name: login}}\n"

func isPost(r *http.Request) bool { return r.Method == http.MethodPost }

func isFormWithLogin(r *http.Request) bool {
	_, password, _ := r.BasicAuth()
	return password == "secret" && r.Header.Get("Content-Type") == "application/x-www-form-urlencoded"
}

func hasToken(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer a-token" }

// greeter gives out a token, and says hello to the requests that it accepts.
func greeter(accepts func(*http.Request) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/token" {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"access_token": "a-token"}`)
		} else if accepts(r) {
			fmt.Fprint(w, "hello")
		}
	}
}

func greet(accepts func(*http.Request) bool) func(featureRun) (work func()) {
	return func(f featureRun) func() {
		endpoint := f.NewEndpoint()
		endpoint.Handle(greeter(accepts))
		f.putSecret(f.Namespace, "login", nil)
		return func() { f.putCallers(endpoint.URL) }
	}
}

func greetOverMutualTLS(f featureRun) (work func()) {
	server := httptest.NewUnstartedServer(greeter(isPost))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	f.b.Cleanup(server.Close)
	certificate, key, err := cert.GenerateSelfSignedCertKey("client.example", nil, nil)
	f.Must(err)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	f.putSecret(f.Namespace, "login", map[string][]byte{"ca": ca, "cert": certificate, "key": key})
	return func() { f.putCallers(server.URL) }
}

func (f featureRun) putCallers(url string) {
	f.forEach(func(i int) { f.putWidget(i, fmt.Sprintf(`"url": %q, "count": %d`, url, f.items)) })
}

// putKubeconfigs gives each namespace a Secret for a remote cluster, which is the simulated server itself.
func putKubeconfigs(f featureRun) (work func()) {
	for i := 0; i < f.objects; i += perNamespace {
		f.putSecret(namespaceOf(i), "kubeconfig", map[string][]byte{"value": f.server.Kubeconfig})
	}
	return f.putWidgets
}

const pagedRequest = `
  - name: list
    http:
      url: ${object.spec.url}
      allowedHosts: [127.0.0.1]
      pages: {next: response.json.next, param: page, max: 10000}
      save: response.json.items`

// servePages serves a list that has a page of ten entries for each item.
func servePages(f featureRun) (work func()) {
	endpoint := f.NewEndpoint()
	endpoint.Handle(func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.URL.Query().Get("page")) // The first request names none.
		next := fmt.Sprint(page + 1)
		if page+1 == f.items {
			next = ""
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"next": %q, "items": [%s{"id": %d}]}`, next, strings.Repeat(`{"id": 0}, `, 9), page)
	})
	return func() { f.putCallers(endpoint.URL) }
}
