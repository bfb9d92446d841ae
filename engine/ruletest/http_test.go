package ruletest

import (
	"strings"
	"testing"
)

// expectHTTPSteps runs steps against a rule with one http action, and a child that shows what that has saved.
func expectHTTPSteps(t *testing.T, request, steps string) {
	t.Helper()
	result := loadText(t, `
{apiVersion: windvane.dev/v1alpha1, kind: RuleTest, metadata: {name: t}, spec: {steps: [`+steps+`]}}
---
apiVersion: windvane.dev/v1alpha1
kind: Rule
metadata: {name: r}
spec:
  watch: {apiVersion: v1, kind: ConfigMap, name: a}
  actions:
    - {name: call, http: {`+request+`}}
    - name: copy
      apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: saved}, data: {json: "${toJSON(actions.call)}"}}
`).Run(t.Context())
	if !result.Passed {
		t.Error(result.Details())
	}
}

func TestPagesGiveTheWholeListOrAnError(t *testing.T) {
	const (
		cursor = "pages: {next: response.json.next, param: p}"
		byURL  = "pages: {next: response.json.next}"
		last   = "{json: {items: [2]}}"
	)
	leadsTo := func(next string) string { return "{json: {items: [1], next: " + next + "}}" }
	linksTo := func(link string) string { return "{json: {items: [1]}, headers: {Link: '" + link + "'}}" }
	for name, c := range map[string]struct{ options, first, second, want string }{
		"cursor":        {cursor, leadsTo("2"), last, "[1,2]"},
		"empty cursor":  {cursor, leadsTo(`""`), last, "[1]"},
		"whole URL":     {byURL, leadsTo(`"https://a.example/list?p=2"`), last, "[1,2]"},
		"relative URL":  {byURL, leadsTo(`"?p=2"`), last, "[1,2]"},
		"link":          {"pages: {}", linksTo("</list?p=2>; rel=next"), last, "[1,2]"},
		"null page":     {cursor, leadsTo("2"), "{json: {items: null}}", "[1]"},
		"empty page":    {cursor, "{json: {items: [], next: 2}}", last, "[2]"},
		"exactly max":   {"pages: {max: 2}", linksTo("<?p=2>; rel=next"), last, "[1,2]"},
		"past max":      {"pages: {max: 1}", linksTo("<?p=2>; rel=next"), last, "more than 1 pages"},
		"failing page":  {cursor, leadsTo("2"), "{status: 500}", "page 2: GET to a.example answered 500"},
		"expected 404":  {cursor + ", expect: [200, 404]", leadsTo("2"), "{status: 404}", "only the first page"},
		"error as JSON": {cursor, leadsTo("2"), "{json: {error: busy}}", "is not a list"},
		"cut JSON":      {cursor, leadsTo("2"), `{body: '{"items": [2'}`, "is not JSON"},
		"loop":          {cursor, leadsTo("2"), leadsTo("2"), "came before"},
		"other host":    {byURL, leadsTo(`"https://b.example/list?p=2"`), last, "another origin"},
		"other port":    {byURL, leadsTo(`"https://a.example:444/list?p=2"`), last, "another origin"},
		"other scheme":  {byURL, leadsTo(`"http://a.example:443/list?p=2"`), last, "another origin"},
		"no param":      {byURL, leadsTo("abc"), last, "gives no URL"},
		"flag":          {cursor, leadsTo("true"), last, "gives no URL"},
		"bad link":      {"pages: {}", linksTo("/list?p=2; rel=next"), last, "Link header is not valid"},
		"required":      {"pages: {next: required(response.json.next)}", last, last, "lacks a required value"},
		"unused link":   {cursor, linksTo("<?p=2>; rel=next"), last, "and pages.next does not"},
	} {
		t.Run(name, func(t *testing.T) {
			outcome := "errors: ['" + c.want + "'], expect: {ConfigMap n/saved: (absent)}"
			if strings.HasPrefix(c.want, "[") {
				outcome = `assert: ['fromJSON(objects["ConfigMap n/saved"].data.json) == ` + c.want + "']"
			}
			expectHTTPSteps(t, `url: "https://a.example/list", save: response.json.items, `+c.options,
				`{http: {"GET */list": `+c.first+`, "GET *p=2": `+c.second+`}, give: {ConfigMap n/a: {}}, `+outcome+"}")
		})
	}
}

func TestPagesAreBoundedInMemory(t *testing.T) {
	expectHTTPSteps(t,
		`url: "https://a.example/list", save: '[repeat("x", 500000)]', pages: {next: response.json, param: p}`,
		`{http: {`+endlessPages(40)+`}, give: {ConfigMap n/a: {}}, errors: [16 MiB of saved items]}`)
}

// endlessPages returns stubs for some pages, each of which has the cursor of the next as its body.
func endlessPages(count int) string {
	stubs := `"GET */list": {json: x}`
	for cursor := "x"; len(cursor) < count; cursor += "x" {
		stubs += `, "GET *p=` + cursor + `": {json: ` + cursor + "x}"
	}
	return stubs
}

func TestFormAndBasicAuth(t *testing.T) {
	expectHTTPSteps(t, `url: "https://a.example/send", key: once, save: response.status,
      form: {text: "${object.data.text}", to: [1, 2], none: "${object.data.none}"},
      auth: {basic: {username: "${object.data.user}", password: "${object.data.password}"}}`, `
{http: {POST *: {}}, give: {ConfigMap n/a: {data: {text: "a&b=ü +", user: "a:b", password: "pw\r\n"}}},
  errors: [cannot hold a colon], requests: []},
{give: {ConfigMap n/a: {data: {user: me}}}, requests: [POST *: {body: "text=a%26b%3D%C3%BC+%2B&to=1&to=2",
  headers: {Authorization: Basic bWU6cHc=, Content-Type: application/x-www-form-urlencoded}}]},
{give: {ConfigMap n/a: {data: {password: rotated}}}, requests: []}`)
}

func TestTokensComeAndGoWithoutRepeatingARequest(t *testing.T) {
	expectHTTPSteps(t, `method: PUT, url: "https://a.example/${object.data.path}", save: response.status,
      allowedHosts: [a.example, login.example], auth: {oauth2: {tokenURL: "https://${object.data.login}/token",
      clientID: me, clientSecret: "${object.data.secret}", scopes: [a, b], params: {audience: c},
      credentialsIn: body}}`, `
{http: {PUT *: {}, POST *: {status: 401, json: {error: invalid_client}}},
  give: {ConfigMap n/a: {data: {path: one, login: other.example, secret: wrong}}},
  errors: ["tokenURL: the host other.example is not in allowedHosts"], requests: []},
{give: {ConfigMap n/a: {data: {login: login.example}}}, errors: [invalid_client], requests: [POST */token]},
{http: {POST *: {json: {access_token: t1, expires_in: 600}}}, give: {ConfigMap n/a: {data: {secret: s}}}, requests: [
  POST */token: {body: audience=c&client_id=me&client_secret=s&grant_type=client_credentials&scope=a+b},
  PUT */one: {headers: {Authorization: Bearer t1}}]},
{advance: 8m, give: {ConfigMap n/a: {data: {path: two}}}, requests: [PUT */two]},
{advance: 1h, requests: []},
{http: {POST *: {json: {access_token: t2}}}, give: {ConfigMap n/a: {data: {path: three}}},
  requests: [POST */token, PUT */three: {headers: {Authorization: Bearer t2}}]},
{give: {ConfigMap n/a: {data: {secret: rotated}}}, requests: []},
{restart: true, requests: []}`)
}
