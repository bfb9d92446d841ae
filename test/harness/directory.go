package harness

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
)

// DirectoryToken is the start of each token that a Directory gives out.
const DirectoryToken = "directory-access-token-"

// Directory is an Endpoint that acts as an API behind OAuth2. /token gives a token to any client whose secret is not
// "wrong". Every other path needs one, and lists two members, a@example.com and b@example.com, on two pages.
type Directory struct {
	*Endpoint
	issued, revoked atomic.Int64
}

// AsDirectory makes the endpoint answer as a Directory.
func (e *Endpoint) AsDirectory() *Directory {
	d := &Directory{Endpoint: e}
	d.Handle(d.answer)
	return d
}

// Tokens returns the number of tokens that have been given out.
func (d *Directory) Tokens() int { return int(d.issued.Load()) }

// Revoke makes all tokens so far invalid.
func (d *Directory) Revoke() { d.revoked.Store(d.issued.Load()) }

func (d *Directory) answer(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	var number int64
	_, _ = fmt.Sscan(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "+DirectoryToken), &number)
	_, secret, isClient := r.BasicAuth()
	switch {
	case r.URL.Path == "/token" && isClient && secret != "wrong":
		_, _ = fmt.Fprintf(w, `{"access_token": "%s%d", "expires_in": 3600}`, DirectoryToken, d.issued.Add(1))
	case number <= d.revoked.Load():
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Query().Get("cursor") == "":
		_, _ = fmt.Fprintf(w, `{"members": [{"email": "a@example.com"}], "nextCursor": "2", "caller": %q}`,
			r.Header.Get("Authorization"))
	default:
		_, _ = fmt.Fprint(w, `{"members": [{"email": "b@example.com"}]}`)
	}
}
