package ui

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"html/template"
	"net/http"
	"strconv"
	"time"

	"windvane.dev/windvane/engine/process/console"
	"windvane.dev/windvane/engine/status"
)

// request is a request for a page. The function that builds the page's body also fills in its frame.
type request struct {
	*http.Request
	*frame
	// ctx ends when the page has to be sent.
	ctx      context.Context
	snapshot *status.Instance
}

// frame is what every page has around its body.
type frame struct {
	Config
	Title string
	// Parent is the page between the overview and this one, if there is one.
	Parent *link
	// Notices are about the whole page.
	Notices []*notice
}

// page is the data of a template. Body is nil if the page could not be built, and a notice then says why.
type page[T any] struct {
	*frame
	Body *T
}

// handle returns the handler that builds the body of a page, and renders it with the named template.
func handle[T any](s *server, name string, build func(*request) (*T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, plain *http.Request) {
		ctx, cancel := context.WithTimeout(plain.Context(), pageTimeout)
		defer cancel()
		r := &request{Request: plain, frame: &frame{Config: s.Config}, ctx: ctx}
		data := page[T]{frame: r.frame}
		err := s.readStatus(r)
		if err == nil {
			data.Body, err = build(r)
		}
		if err != nil {
			r.Notices = append(r.Notices, noticeOf(err))
		}
		var html bytes.Buffer
		if err := s.templates[name].ExecuteTemplate(&html, "layout", data); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		send(w, plain, codeOf(err), html.Bytes())
	}
}

// send writes a page, unless the browser shows exactly that one already.
func send(w http.ResponseWriter, r *http.Request, code int, html []byte) {
	etag := fmt.Sprintf(`"%x"`, sha256.Sum256(html))
	w.Header().Set("ETag", etag)
	if r.Header.Get("If-None-Match") == etag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(code)
	_, _ = w.Write(html) // The browser has gone away if this fails.
}

// templates holds the template of each page, by name.
type templates map[string]*template.Template

func parseTemplates() templates {
	shared := template.Must(template.New("").Funcs(template.FuncMap{
		"state": stateOf, "ruleURL": ruleURL, "objectURL": objectURL, "nameURL": nameURL, "diff": diffOfFields,
		"number": number, "counted": counted, "age": age, "inline": console.Inline,
		"verdict": verdict, "otherChanges": otherChanges,
	}).ParseFS(files, "templates/layout.html", "templates/parts.html"))
	parsed := templates{}
	for _, name := range []string{"overview", "rule", "held", "objects", "object"} {
		parsed[name] = template.Must(template.Must(shared.Clone()).ParseFS(files, "templates/"+name+".html"))
	}
	return parsed
}

// number writes a count with a comma between each three digits.
func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

// counted returns a number with its noun, such as "1 rule" or "2 rules".
func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return number(n) + " " + noun + "s"
}

func age(moment time.Time) string { return console.Age(moment, time.Now()) }
