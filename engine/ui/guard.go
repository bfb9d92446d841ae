package ui

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// tokenParameter is the query parameter that holds the token in the address that the command prints.
const tokenParameter = "token"

// contentPolicy lets a page load only the server's own files, and run no script that is written in the page.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// guard passes on only the requests that read, name a loopback host, and carry the token.
type guard struct {
	token string
	// cookie is the name of the cookie that holds the token.
	cookie string
	next   http.Handler
}

func (g guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	switch {
	case !isLoopback(r.Host):
		// A web site can point its own name at 127.0.0.1, and would then count as the page's origin.
		http.Error(w, "windvane ui answers only as 127.0.0.1 or localhost.", http.StatusMisdirectedRequest)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "windvane ui is read-only.", http.StatusMethodNotAllowed)
	case g.isToken(r.URL.Query().Get(tokenParameter)):
		g.moveTokenToCookie(w, r)
	case slices.ContainsFunc(r.CookiesNamed(g.cookie), func(c *http.Cookie) bool { return g.isToken(c.Value) }):
		g.next.ServeHTTP(w, r)
	default:
		http.Error(w, "This browser does not have the token of this run of windvane ui.\n"+
			"Open the address that the command printed, and then this one again.", http.StatusForbidden)
	}
}

// isLoopback accepts any port, so that the page also works through an SSH tunnel.
func isLoopback(host string) bool {
	return slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, (&url.URL{Host: host}).Hostname())
}

func (g guard) isToken(text string) bool {
	return subtle.ConstantTimeCompare([]byte(text), []byte(g.token)) == 1
}

// moveTokenToCookie redirects to the same page without the token, so that a link copied from the browser has none.
func (g guard) moveTokenToCookie(w http.ResponseWriter, r *http.Request) {
	// Lax lets a link in a chat open the page. No request changes anything, so another site gains nothing by one.
	http.SetCookie(w, &http.Cookie{
		Name: g.cookie, Value: g.token, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
	// A browser would take a path that begins with two slashes for another host.
	path := "/" + strings.TrimLeft(r.URL.EscapedPath(), "/")
	http.Redirect(w, r, withQuery(path, r.URL.Query(), tokenParameter, ""), http.StatusSeeOther)
}
