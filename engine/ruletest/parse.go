package ruletest

import (
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/template"
)

// objectsVariable is how a test's expressions read objects: objects["Pod web/a"].
const objectsVariable = "objects"

// parser reads one RuleTest.
type parser struct {
	test  *Test
	kinds *kinds
	// step is the one being read.
	step *step
}

func (p *parser) document(root node) {
	root.only("apiVersion", "kind", "metadata", "spec")
	if version := root.need("apiVersion"); version.stated && version.value != rules.APIVersion {
		version.errorf("apiVersion must be %s", rules.APIVersion)
	}
	metadata, spec := root.need("metadata"), root.need("spec")
	metadata.only("name", "labels", "annotations")
	p.test.Name = metadata.need("name").text()
	spec.only("rules", "now", "clusters", "steps")
	if now := spec.get("now"); now.text() != "" {
		var err error
		if p.test.now, err = time.Parse(time.RFC3339, now.text()); err != nil {
			now.errorf("now must be a time such as 2030-01-04T18:00:00Z")
		}
	}
	for _, cluster := range spec.get("clusters").entries() {
		cluster.only("namespaces")
		p.test.clusters[cluster.key()] = nil
		for _, namespace := range cluster.get("namespaces").items() {
			p.test.clusters[cluster.key()] = append(p.test.clusters[cluster.key()], namespace.text())
		}
	}
	steps := spec.need("steps")
	for _, n := range steps.items() {
		p.step = &step{at: n.position(), reads: map[string]object.Ref{}}
		p.test.steps = append(p.test.steps, p.step)
		for _, entry := range n.only("name", "http", "give", "delete", "advance", "restart", "expect", "assert", "requests", "events", "logs", "errors") {
			p.change(entry)
			p.check(entry)
		}
	}
	if list, ok := steps.value.([]any); ok && len(list) == 0 {
		steps.errorf("a test needs a step")
	}
}

// change reads a key of a step that changes the world.
func (p *parser) change(n node) {
	s := p.step
	switch n.key() {
	case "name":
		s.name = n.text()
	case "http":
		for _, entry := range n.entries() {
			s.stubs = append(s.stubs, stub{requestLine(entry, entry.key()), response(entry)})
		}
	case "give":
		for _, entry := range n.entries() {
			ref := p.kinds.ref(entry, entry.key())
			as[map[string]any](entry, "a map; write {} for an object with only a name")
			checkIdentity(entry, ref)
			checkTexts(entry, p.kinds.schemaOf(ref.Kind))
			body, _ := p.compile(entry, false).(map[string]any)
			s.moves = append(s.moves, move{at: entry.position(), ref: ref, give: body})
		}
	case "delete":
		for _, item := range n.items() {
			s.moves = append(s.moves, move{at: item.position(), ref: p.kinds.refIn(item), delete: true})
		}
	case "advance":
		duration, err := expression.ParseDuration(n.value)
		if err != nil || duration <= 0 {
			n.errorf("advance must be a duration such as 90s, 10m or 2d")
		}
		s.moves = append(s.moves, move{at: n.position(), advance: duration})
	case "restart":
		if as[bool](n, "true or false") {
			s.moves = append(s.moves, move{at: n.position(), restart: true})
		}
	}
}

// checkIdentity refuses a body that names another object than its key does.
func checkIdentity(body node, ref object.Ref) {
	metadata := body.get("metadata")
	for i, stated := range []node{body.get("apiVersion"), body.get("kind"), metadata.get("namespace"), metadata.get("name")} {
		want := []string{ref.Kind.GroupVersion().String(), ref.Kind.Kind, ref.Namespace, ref.Name}[i]
		if stated.stated && stated.value != want && !ref.Kind.Empty() {
			stated.errorf("%s makes the %s %q", body.key(), stated.key(), want).suggest("remove this key")
		}
	}
}

// check reads a key of a step that says what must hold.
func (p *parser) check(n node) {
	s := p.step
	switch n.key() {
	case "expect":
		for _, entry := range n.entries() {
			pattern := p.compile(entry, true)
			if word, isWord := pattern.(keyword); !isWord || word == others {
				as[map[string]any](entry, "a map, (present), (absent), (changed) or (unchanged)")
			}
			ref := p.kinds.ref(entry, entry.key())
			checkSpelling(entry, p.kinds.schemaOf(ref.Kind))
			s.expect = append(s.expect, expectation{entry.position(), ref, pattern})
		}
	case "assert":
		for _, item := range n.items() {
			p.assertion(item)
		}
	case "errors":
		for _, item := range n.items() {
			if item.value == "" {
				item.errorf("an empty text would expect any error")
			}
			s.errors = append(s.errors, located[glob]{glob("*" + item.text() + "*"), item.position()})
		}
	case "requests":
		p.list(n, p.request)
	case "events":
		p.list(n, p.event)
	case "logs":
		p.list(n, func(item node) any { return glob(item.text()) })
	}
}

func (p *parser) list(n node, pattern func(node) any) {
	patterns := []any{}
	for _, item := range n.items() {
		if item.value == string(others) {
			patterns = append(patterns, others)
		} else {
			patterns = append(patterns, pattern(item))
		}
	}
	p.step.lists = append(p.step.lists, listExpectation{n.position(), n.key(), patterns})
}

// request reads "METHOD URL", or a map from that to the parts of the request.
func (p *parser) request(n node) any {
	if line, ok := n.value.(string); ok {
		return map[string]any{"request": requestLine(n, line)}
	}
	entries, _ := n.value.(map[string]any)
	if len(entries) != 1 {
		n.errorf("a request is written METHOD URL").suggest("indent its headers, json or body below that, after a colon")
		return nil
	}
	n = n.entries()[0]
	pattern := map[string]any{"request": requestLine(n, n.key())}
	for _, part := range n.only("headers", "json", "body") {
		if part.key() != "headers" {
			pattern[part.key()] = p.compile(part, true)
			continue
		}
		headers := map[string]any{}
		for _, header := range part.entries() {
			headers[http.CanonicalHeaderKey(header.key())] = p.compile(header, true)
		}
		pattern["headers"] = headers
	}
	return pattern
}

func (p *parser) event(n node) any {
	pattern := map[string]any{}
	for _, part := range n.only("object", "type", "reason", "message") {
		if part.key() == "object" {
			pattern["object"] = p.kinds.refIn(part).String()
		} else {
			pattern[part.key()] = glob(part.text())
		}
	}
	return pattern
}

var requestForm = regexp.MustCompile(`^([A-Z]+|\*) \S+$`)

func requestLine(at node, line string) glob {
	if !requestForm.MatchString(line) {
		at.errorf("%q is not of the form METHOD URL", line).suggest("as in POST https://example.com/records/*")
	}
	return glob(line)
}

func response(n node) world.Response {
	reply := world.Response{Status: http.StatusOK, Header: http.Header{}}
	for _, part := range n.only("status", "headers", "json", "body") {
		switch part.key() {
		case "status":
			status, _ := part.value.(int64)
			if reply.Status = int(status); status < 200 || status > 599 {
				part.errorf("status must be a number from 200 to 599")
			}
		case "headers":
			for _, header := range part.entries() {
				text, err := jsonvalue.Text(header.value)
				if err != nil {
					header.errorf("a header must be a string")
				}
				reply.Header.Set(header.key(), text)
			}
		case "json":
			// It came from YAML that JSON can hold.
			reply.Body, _ = json.Marshal(part.value)
			if reply.Header.Get("Content-Type") == "" {
				reply.Header.Set("Content-Type", "application/json")
			}
		case "body":
			if reply.Body = []byte(part.text()); n.get("json").stated {
				part.errorf("a stub has json or body, not both")
			}
		}
	}
	return reply
}

func testScope() *expression.Scope {
	return &expression.Scope{Variables: []string{objectsVariable}}
}

func (p *parser) assertion(n node) {
	source, ok := n.value.(string)
	if !ok {
		n.errorf("an item of assert must be an expression").suggest("put it in quotes")
		return
	}
	compiled, err := expression.Compile(source, testScope())
	if mistake, ok := errors.AsType[*expression.Error](err); ok {
		n.errorf("%s", mistake.Message).suggest(mistake.Suggestion)
	} else if err != nil {
		n.errorf("%v", err)
	} else {
		p.noteReads(n, compiled)
		p.step.asserts = append(p.step.asserts, assertion{n.position(), compiled})
	}
}

var keywordForm = regexp.MustCompile(`^\([a-z]+\)$`)

// compile gives a copy of a value in which expressions are compiled, and in a pattern keywords too.
func (p *parser) compile(n node, pattern bool) any {
	switch value := n.value.(type) {
	case map[string]any:
		compiled := map[string]any{}
		for _, entry := range n.entries() {
			compiled[entry.key()] = p.compile(entry, pattern)
		}
		return compiled
	case []any:
		compiled := []any{}
		for _, item := range n.items() {
			compiled = append(compiled, p.compile(item, pattern))
		}
		return compiled
	case string:
		if strings.Contains(value, "${") {
			return p.template(n)
		}
		if pattern && keywordForm.MatchString(value) {
			if !slices.Contains(keywords(), value) {
				n.errorf("unknown keyword %s", value).suggest(didYouMean(value, keywords(), `for this text, write ${"`+value+`"}`))
			}
			return keyword(value)
		}
	}
	return n.value
}

func (p *parser) template(n node) computed {
	compiled, mistakes := template.Compile(n.value, testScope(), template.Options{})
	for _, mistake := range mistakes {
		n.errorf("%s", mistake.Message).suggest(mistake.Suggestion)
	}
	if len(mistakes) == 0 {
		for _, e := range compiled.Expressions() {
			p.noteReads(n, e)
		}
	}
	return computed{compiled}
}

// noteReads records the objects that must be fetched for an expression.
func (p *parser) noteReads(n node, e *expression.Expression) {
	for _, reference := range e.References() {
		if len(reference.Steps) == 0 || reference.Steps[0].Item {
			n.errorf("an object must be named in full").suggest(`as in objects["ConfigMap shop/settings"]`)
		} else if name := reference.Steps[0].Key; p.step.reads[name] == (object.Ref{}) {
			p.step.reads[name] = p.kinds.ref(n, name)
		}
	}
}
