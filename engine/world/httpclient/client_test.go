package httpclient

import (
	"compress/gzip"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"windvane.dev/windvane/engine/world"
)

func newServer(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(server.Close)
	return server
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := newServer(t, handler)
	server.Start()
	return server.URL
}

func newClient(t *testing.T) *Client {
	c := New()
	t.Cleanup(c.pools.Clear)
	return c
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.WriteHeader(http.StatusTeapot)
	fmt.Fprint(w, r.Method, " ", r.RequestURI, " ", r.Header.Values("User-Agent"), r.Referer(), " ", string(body))
}

func TestARequestArrivesAsItIs(t *testing.T) {
	got, err := newClient(t).Send(t.Context(), world.Request{
		Method: "PUT", URL: serve(t, echo) + "/a%2Fb?c=%26", Header: http.Header{"user-agent": {"mine"}},
		Body: []byte("text"),
	})
	if err != nil || got.Status != http.StatusTeapot || string(got.Body) != "PUT /a%2Fb?c=%26 [mine] text" {
		t.Errorf("got %d %s, %v", got.Status, got.Body, err)
	}
}

func TestRedirectsStayOnTheServerAndKeepTheMethod(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the other server was called") })
	for _, c := range []struct {
		method   string
		code     int
		to, want string
	}{
		{"GET", 302, "/end", "418 GET /end [windvane] "},
		{"POST", 307, "/end", "418 POST /end [windvane] text"},
		{"POST", 303, "/end", "418 GET /end [windvane] "},
		{"DELETE", 301, "/end", "301 "},
		{"GET", 302, "/", "more than 10 redirects"},
		{"POST", 307, elsewhere, "a redirect to another host"},
		{"GET", 302, strings.Replace(elsewhere, "127.0.0.1", "localhost", 1), "a redirect to another host"},
	} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/end" {
				echo(w, r)
				return
			}
			w.Header().Set("Location", c.to)
			w.WriteHeader(c.code)
		})
		got, err := newClient(t).Send(t.Context(), world.Request{Method: c.method, URL: url, Body: []byte("text")})
		if text := fmt.Sprint(got.Status, " ", string(got.Body), err); !strings.Contains(text, c.want) {
			t.Errorf("%+v gives %s", c, text)
		}
	}
}

func TestTheGivenAuthorityIsTrustedForThatRequestAlone(t *testing.T) {
	plain := serve(t, echo)
	server := newServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/down" {
			http.Redirect(w, r, plain, http.StatusFound)
		}
	})
	server.StartTLS()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	client := newClient(t)
	for _, c := range []struct{ path, ca, want string }{
		{"/", ca, "<nil>"},
		{"/", "", "certificate"},
		{"/", "text", "no PEM certificate"},
		{"/down", ca, "from https to http"},
	} {
		_, err := client.Send(t.Context(), world.Request{URL: server.URL + c.path, CA: c.ca})
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestAFailureNamesItsCauseAndQuotesNothing(t *testing.T) {
	raw := func(text string) string {
		return serve(t, func(w http.ResponseWriter, _ *http.Request) {
			connection, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(connection, text)
			_ = connection.Close()
		})
	}
	large := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(w)
		_, _ = packer.Write(make([]byte, maxReply+1))
		_ = packer.Close()
	})
	plain := serve(t, echo)
	for _, c := range []struct{ url, header, want string }{
		{large, "", "limit of 4 MiB"},
		{raw(""), "", "closed the connection"},
		{raw("HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhunter2"), "", "closed the connection"},
		{raw("hunter2 hunter2\r\n\r\n"), "", "no valid HTTP reply"},
		{raw("HTTP/1.1 302 Found\r\nLocation: /%hunter2\r\n\r\n"), "", "no valid HTTP reply"},
		{strings.Replace(plain, "http", "https", 1), "", "does not speak https"},
		{strings.Replace(plain, "http", "ftp", 1), "", "http or https URL"},
		{plain + "/%", "", "http or https URL"},
		{plain, "\nX-Other: 1", `the header "Authorization"`},
	} {
		url := strings.Replace(c.url, "//", "//u:hunter2@", 1) + "/hunter2?token=hunter2"
		header := http.Header{"Authorization": {"hunter2" + c.header}}
		_, err := newClient(t).Send(t.Context(), world.Request{URL: url, Header: header})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestTheTimeoutCoversTheBody(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	_, err := newClient(t).Send(t.Context(), world.Request{URL: url, Timeout: 50 * time.Millisecond})
	if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "within 50ms") {
		t.Errorf("got %v", err)
	}
}

// The guard here refuses loopback, so that a broken one would reach only this test's server.
func TestTheGuardJudgesWhatAComputedHostResolvesTo(t *testing.T) {
	var calls atomic.Int32
	url := serve(t, func(http.ResponseWriter, *http.Request) { calls.Add(1) })
	client := newClient(t)
	client.guard = func(host string) error {
		if host == "localhost" {
			return nil
		}
		return forbidden("loopback", host)
	}
	for _, url := range []string{url, strings.Replace(url, "127.0.0.1", "localhost", 1)} {
		// The unguarded request leaves an open connection, which the guarded one must not reuse.
		if _, err := client.Send(t.Context(), world.Request{URL: url}); err != nil {
			t.Errorf("a host in the rule's own text: %v", err)
		}
		_, err := client.Send(t.Context(), world.Request{URL: url, ComputedHost: true})
		if !strings.Contains(fmt.Sprint(err), "the loopback address") {
			t.Errorf("a computed host gives %v", err)
		}
	}
	if calls.Load() != 2 {
		t.Errorf("the server had %d calls", calls.Load())
	}
}

// checkHost only parses text, so this test opens no connection.
func TestWhichAddressesAreRefused(t *testing.T) {
	for class, hosts := range map[string][]string{
		"link-local":     {"169.254.0.1", "::ffff:169.254.0.1", "fe80::1", "fe80::1%eth0"},
		"unspecified":    {"", "0.0.0.0", "::", "::ffff:0.0.0.0"},
		"multicast":      {"224.0.0.1", "ff02::1"},
		"cloud metadata": {"FD00:EC2:0::254"},
		"<nil>":          {"example.com", "10.0.0.1", "127.0.0.1", "fd00::1"},
	} {
		for _, host := range hosts {
			if err := checkHost(host); !strings.Contains(fmt.Sprint(err), class) {
				t.Errorf("%q gives %v, want %s", host, err, class)
			}
		}
	}
}
