package harness

import (
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"path/filepath"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/rand"

	"windvane.dev/windvane/test/process"
)

var (
	uiAddress = regexp.MustCompile(`(http://127\.0\.0\.1:\d+)/\?token=(\w+)\n`)
	htmlTag   = regexp.MustCompile(`<[^>]*>`)
)

// UI is a running `windvane ui`.
type UI struct {
	// Origin is the address without a path, and Token is the token that the command has printed.
	Origin, Token string
	Process       *process.Process

	h *Test
	// client has the cookie that the printed address sets.
	client *http.Client
}

// StartUI runs `windvane ui` as User, for $INSTANCE and on a free port, until the test ends. The flags come last.
func (h *Test) StartUI(flags ...string) *UI {
	h.t.Helper()
	log := filepath.Join(h.Dir, "ui-"+rand.String(5)+".log")
	args := append([]string{"ui", "--port", "0", "--instance", "$INSTANCE", "-n", "$NS"}, flags...)
	running, err := process.StartLogged(h.Command(h.suite.Binary(h.t), args...), log)
	h.Must(err)
	h.t.Cleanup(func() {
		running.Kill()
		if output := h.ReadFile(log); crashReport.MatchString(output) || strings.Contains(output, "panic serving") {
			h.t.Errorf("windvane ui crashed:\n%s", output)
		}
	})
	jar, err := cookiejar.New(nil)
	h.Must(err)
	ui := &UI{Process: running, h: h, client: &http.Client{Jar: jar}}
	h.await("the address of windvane ui", func() error {
		output := h.ReadFile(log)
		parts := uiAddress.FindStringSubmatch(output)
		if parts == nil {
			return errors.New(output)
		}
		ui.Origin, ui.Token = parts[1], parts[2]
		return nil
	}, running)
	ui.Get("/static/icon.svg?token=" + ui.Token)
	return ui
}

// Get returns the status code and the HTML of a page, as a browser with the token gets them.
func (u *UI) Get(path string) (code int, body string) {
	u.h.t.Helper()
	response, err := u.client.Get(u.Origin + u.h.Expand(path))
	u.h.Must(err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	u.h.Must(err)
	return response.StatusCode, string(data)
}

// Await waits until a page has loaded and its text has each of some texts, and returns its HTML.
func (u *UI) Await(path string, texts ...string) (body string) {
	u.h.t.Helper()
	u.h.await("the page "+path, func() error {
		_, body = u.Get(path)
		return u.Shows(body, texts...)
	}, u.Process)
	return body
}

// Shows returns an error unless a page has loaded and its text has each of some texts.
func (u *UI) Shows(body string, texts ...string) error {
	shown := PageText(body)
	for _, text := range texts {
		if !strings.Contains(shown, u.h.Expand(text)) {
			return fmt.Errorf("want %q in: %.3000s", u.h.Expand(text), shown)
		}
	}
	if strings.Contains(shown, "Loading.") {
		return errors.New("a part of it is loading")
	}
	return nil
}

// PageText returns the text of a page, with one space in place of each run of tags and white space.
func PageText(body string) string {
	return strings.Join(strings.Fields(html.UnescapeString(htmlTag.ReplaceAllString(body, " "))), " ")
}
