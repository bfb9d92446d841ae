package ruletest

import (
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/ruletest/match"
	"windvane.dev/windvane/engine/world"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/schedule"
	"windvane.dev/windvane/rules/template"
	"windvane.dev/windvane/rules/yamlnode"
)

// objectsVariable is the variable through which a test's expressions read objects, as in objects["Pod web/a"].
const objectsVariable = "objects"

// parser converts the decoded structs of one RuleTest into a Test.
type parser struct {
	*validator
	decoder yamlnode.Decoder
	test    *Test
	kinds   *kinds
	loader  loader
	// versions holds the rules at the start of the test, and after each change that has not been reverted.
	versions []ruleVersion
	// step is the step that is being parsed.
	step *step
}

func (p *parser) document(root *yamlnode.Node) {
	document := yamlnode.Decode[documentSpec](p.decoder, root, "")
	if document.Metadata != nil {
		p.test.Name = document.Metadata.Name.Value.Str()
	}
	spec := document.Spec
	if spec == nil {
		return
	}
	if now := spec.Now.Value.Str(); now != "" {
		var err error
		if p.test.now, err = time.Parse(time.RFC3339, now); err != nil {
			p.errorf(spec.Now.Key, "now must be a time such as 2030-01-04T18:00:00Z")
		}
	}
	for name, cluster := range spec.Clusters {
		p.test.clusters[name] = p.namespaces(cluster)
	}
	for _, stepSpec := range spec.Steps {
		p.parseStep(stepSpec)
	}
	if steps := spec.YAML.Entry("steps"); steps.Value.JSONType() == "array" && len(steps.Value.Items) == 0 {
		p.errorf(steps.Key, "a test needs a step")
	}
}

func (p *parser) namespaces(cluster *clusterSpec) (names []string) {
	if cluster == nil {
		return nil
	}
	for _, item := range cluster.Namespaces.Value.List() {
		if p.isStringItem(item, "namespaces") {
			names = append(names, item.Str())
		}
	}
	return names
}

// parseStep parses the keys of a step in the order in which they are written, which is the order of its changes.
func (p *parser) parseStep(spec *stepSpec) {
	p.step = &step{name: spec.Name.Value.Str(), at: spec.YAML.At.Position(), reads: map[string]object.Ref{}}
	p.test.steps = append(p.test.steps, p.step)
	for _, e := range spec.YAML.Get("http").Pairs() {
		p.step.stubs = append(p.step.stubs, stub{
			request:  p.requestLine(e.Key),
			response: p.response(spec.HTTP[e.Name()]),
		})
	}
	definedBefore := sets.KeySet(p.kinds.schemas)
	// A key whose value is invalid has a zero Entry in the spec, and so matches no case.
	for _, e := range spec.YAML.Entries {
		switch e {
		case spec.Give:
			p.give(e.Value)
		case spec.Delete:
			p.delete(e.Value)
		case spec.Advance:
			p.advance(e)
		case spec.Restart:
			if e.Value.IsTrue() {
				p.step.changes = append(p.step.changes, change{at: e.Key.At.Position(), restart: true})
			}
		case spec.Rules:
			p.replaceRules(e)
		case spec.Edit:
			p.editRules(e)
		case spec.Revert:
			p.revertRules(e)
		case spec.Rollout:
			p.commands(e.Value)
		case spec.Expect:
			p.expect(e.Value)
		case spec.Assert:
			p.assertions(e.Value)
		case spec.Errors:
			p.expectedErrors(e.Value)
		case spec.Requests:
			p.list(e, p.request)
		case spec.Events:
			p.list(e, p.event)
		case spec.Logs:
			p.list(e, p.logLine)
		}
	}
	p.states(spec.State.Value)
	p.step.newKinds = sets.KeySet(p.kinds.schemas).Difference(definedBefore)
}

func (p *parser) give(objects *yamlnode.Node) {
	for _, e := range objects.Entries {
		ref := p.kinds.ref(e.Key, e.Name())
		p.hasType(e, e.Name(), "object", "a map; write {} for an object with only a name")
		p.checkIdentity(e, ref)
		p.checkStrings(e.Value, p.kinds.schemaOf(ref.Kind))
		body, _ := p.compile(e, false).(map[string]any)
		p.step.changes = append(p.step.changes, change{at: e.Key.At.Position(), ref: ref, give: body})
	}
}

func (p *parser) delete(refs *yamlnode.Node) {
	for _, item := range refs.Items {
		if p.isStringItem(item, "delete") {
			ref := p.kinds.ref(item, item.Str())
			p.step.changes = append(p.step.changes, change{at: item.At.Position(), ref: ref, delete: true})
		}
	}
}

func (p *parser) advance(e yamlnode.Entry) {
	duration, err := schedule.ParseDuration(e.Value.Value)
	if err != nil || duration <= 0 {
		p.errorf(e.Key, "advance must be a duration such as 90s, 10m or 2d")
	}
	p.step.changes = append(p.step.changes, change{at: e.Key.At.Position(), advance: duration})
}

func (p *parser) expect(patterns *yamlnode.Node) {
	for _, e := range patterns.Entries {
		pattern := p.compile(e, true)
		if word, isWord := pattern.(match.Keyword); !isWord || word == match.Others {
			p.hasType(e, e.Name(), "object", "a map, (present), (absent), (changed) or (unchanged)")
		}
		ref := p.kinds.ref(e.Key, e.Name())
		p.checkSpelling(e.Value, p.kinds.schemaOf(ref.Kind))
		p.step.expect = append(p.step.expect, expectation{at: e.Key.At.Position(), ref: ref, pattern: pattern})
	}
}

func (p *parser) expectedErrors(texts *yamlnode.Node) {
	for _, item := range texts.Items {
		if p.isStringItem(item, "errors") && item.Str() == "" {
			p.errorf(item, "an empty text would expect any error")
		}
		pattern := match.Glob("*" + item.Str() + "*")
		p.step.errors = append(p.step.errors, located[match.Glob]{value: pattern, at: item.At.Position()})
	}
}

// list parses the expected requests, events or logs of a step.
func (p *parser) list(e yamlnode.Entry, parseItem func(*yamlnode.Node) any) {
	patterns := []any{}
	for _, item := range e.Value.Items {
		if item.Str() == string(match.Others) {
			patterns = append(patterns, match.Others)
		} else {
			patterns = append(patterns, parseItem(item))
		}
	}
	p.step.lists = append(p.step.lists, listExpectation{at: e.Key.At.Position(), of: e.Name(), patterns: patterns})
}

// request parses "METHOD URL", or a map from that to patterns for the headers and the body.
func (p *parser) request(n *yamlnode.Node) any {
	if n.JSONType() == "string" {
		return map[string]any{"request": p.requestLine(n)}
	}
	if len(n.Entries) != 1 {
		p.errorf(n, "a request is written METHOD URL").
			Suggest("indent its headers, json or body below that, after a colon")
		return nil
	}
	e := n.Entries[0]
	pattern := map[string]any{"request": p.requestLine(e.Key)}
	if !p.CheckMap(e, "") {
		return nil
	}
	spec := yamlnode.Decode[requestSpec](p.decoder, e.Value, "")
	for _, part := range []yamlnode.Entry{spec.JSON, spec.Body} {
		if part.Key != nil {
			pattern[part.Name()] = p.compile(part, true)
		}
	}
	if spec.Headers.Key != nil {
		headers := map[string]any{}
		for _, header := range spec.Headers.Value.Entries {
			headers[http.CanonicalHeaderKey(header.Name())] = p.compile(header, true)
		}
		pattern["headers"] = headers
	}
	return pattern
}

func (p *parser) event(n *yamlnode.Node) any {
	spec := yamlnode.Decode[eventSpec](p.decoder, n, "an item of events")
	pattern := map[string]any{}
	// If the value is not a map, spec is nil and there are no entries.
	for _, e := range n.Entries {
		switch e {
		case spec.Object:
			pattern["object"] = p.kinds.ref(e.Key, e.Value.Str()).String()
		case spec.Type, spec.Reason, spec.Message:
			pattern[e.Name()] = match.Glob(e.Value.Str())
		}
	}
	return pattern
}

func (p *parser) logLine(n *yamlnode.Node) any {
	p.isStringItem(n, "logs")
	return match.Glob(n.Str())
}

var requestForm = regexp.MustCompile(`^([A-Z]+|\*) \S+$`)

func (p *parser) requestLine(n *yamlnode.Node) match.Glob {
	if !requestForm.MatchString(n.Raw) {
		p.errorf(n, "%q is not of the form METHOD URL", n.Raw).Suggest("as in POST https://example.com/records/*")
	}
	return match.Glob(n.Raw)
}

func (p *parser) response(spec *stubSpec) world.Response {
	reply := world.Response{Status: http.StatusOK, Header: http.Header{}}
	if spec == nil {
		return reply
	}
	if spec.Status.Key != nil {
		status, _ := spec.Status.Value.Value.(int64)
		reply.Status = int(status)
		if status < 200 || status > 599 {
			p.errorf(spec.Status.Key, "status must be a number from 200 to 599")
		}
	}
	if spec.JSON.Key != nil {
		// A value that was read from YAML always marshals.
		reply.Body, _ = json.Marshal(spec.JSON.Value.Value)
		reply.Header.Set("Content-Type", "application/json")
	}
	if spec.Body.Key != nil {
		reply.Body = []byte(spec.Body.Value.Str())
		if spec.JSON.Key != nil {
			p.errorf(spec.Body.Key, "a stub has json or body, not both")
		}
	}
	for _, header := range spec.Headers.Value.Pairs() {
		text, err := jsonvalue.Text(header.Value.Value)
		if err != nil {
			p.errorf(header.Key, "a header must be a string")
		}
		reply.Header.Set(header.Name(), text)
	}
	return reply
}

func testScope() *expression.Scope {
	return &expression.Scope{Variables: []string{objectsVariable}}
}

func (p *parser) assertions(sources *yamlnode.Node) {
	for _, n := range sources.Items {
		if n.JSONType() != "string" {
			p.errorf(n, "an item of assert must be an expression").Suggest("put it in quotes")
			continue
		}
		compiled, err := expression.Compile(n.Str(), testScope())
		if invalid, ok := errors.AsType[*expression.Error](err); ok {
			p.errorf(n, "%s", invalid.Message).Suggest(invalid.Suggestion)
			continue
		}
		p.recordReads(n, compiled)
		p.step.asserts = append(p.step.asserts, assertion{at: n.At.Position(), expression: compiled})
	}
}

var keywordForm = regexp.MustCompile(`^\([a-z]+\)$`)

// compile returns a copy of a value with its expressions compiled. In a pattern, it also recognizes keywords.
func (p *parser) compile(e yamlnode.Entry, isPattern bool) any {
	switch value := e.Value.Value.(type) {
	case map[string]any:
		compiled := map[string]any{}
		for _, entry := range e.Value.Entries {
			compiled[entry.Name()] = p.compile(entry, isPattern)
		}
		return compiled
	case []any:
		compiled := []any{}
		for _, item := range e.Value.Items {
			compiled = append(compiled, p.compile(yamlnode.Entry{Key: item, Value: item}, isPattern))
		}
		return compiled
	case string:
		if yamlnode.IsComputed(value) {
			return p.template(e)
		}
		if isPattern && keywordForm.MatchString(value) {
			if !slices.Contains(match.Keywords(), value) {
				p.errorf(e.Key, "unknown keyword %s", value).
					Suggest(didYouMean(value, match.Keywords(), `for this text, write ${"`+value+`"}`))
			}
			return match.Keyword(value)
		}
	}
	return e.Value.Value
}

func (p *parser) template(e yamlnode.Entry) computed {
	compiled, errs := template.Compile(e.Value.Value, testScope(), template.Options{})
	for _, err := range errs {
		p.errorf(e.Key, "%s", err.Message).Suggest(err.Suggestion)
	}
	if len(errs) == 0 {
		for _, part := range compiled.Expressions() {
			p.recordReads(e.Key, part)
		}
	}
	return computed{Template: compiled}
}

// recordReads records the objects that must be fetched before an expression is evaluated.
func (p *parser) recordReads(at *yamlnode.Node, e *expression.Expression) {
	for _, reference := range e.References() {
		if len(reference.Steps) == 0 || reference.Steps[0].Item {
			p.errorf(at, "an object must be named in full").Suggest(`as in objects["ConfigMap shop/settings"]`)
		} else if name := reference.Steps[0].Key; p.step.reads[name] == (object.Ref{}) {
			p.step.reads[name] = p.kinds.ref(at, name)
		}
	}
}
