package lint

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/template"
)

// varUse is a use of a var as the value of a manifest field with a certain schema.
type varUse struct {
	name string
	into *openapi.Schema
}

// checkAction checks the manifest or the patch that an action writes.
func (c *checker) checkAction(action *rules.Action) {
	path := childPath(action.Path, string(action.Verb))
	if action.Child != nil {
		children := c.objectsOfRoot(expression.Root{Variable: "actions", Member: action.Name})
		c.checkWrite(action.Child.Manifest, children, path)
	}
	if action.Patch == nil {
		return
	}
	var targets candidates
	for _, root := range action.Reaches {
		targets = append(targets, c.objectsOfRoot(root)...)
	}
	if action.Patch.Subresource == "scale" {
		scale, _, _ := openapi.Builtin(schema.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "Scale"})
		targets = candidates{object("Scale", scale)}
	}
	if !action.Patch.Operations {
		c.checkWrite(action.Patch.Body, targets, path)
		return
	}
	for i := 0; action.Patch.Body.Field(strconv.Itoa(i)) != nil; i++ {
		operation := action.Patch.Body.Field(strconv.Itoa(i))
		at := childPath(path, strconv.Itoa(i))
		c.checkPointer(operation.Field("from"), targets, childPath(at, "from"))
		destination := c.checkPointer(operation.Field("path"), targets, childPath(at, "path"))
		c.checkWrite(operation.Field("value"), destination, childPath(at, "value"))
	}
}

// checkStatus checks the rule's status and conditions against the schemas of the watched kinds.
func (c *checker) checkStatus() {
	parents := c.objectsOfRoot(expression.Root{Variable: "object"})
	if c.rule.Status != nil {
		status, problem := parents.follow("status")
		if problem != nil {
			c.reportAtKey([]string{"status"}, problem)
		}
		c.checkWrite(c.rule.Status, status, []string{"status"})
	}
	if _, problem := parents.follow("status", "conditions"); problem != nil && len(c.rule.Conditions) > 0 {
		c.reportAtKey([]string{"conditions"}, problem)
	}
}

// checkWrite checks a template against the schema of the field that its result is written into. path is the location of
// the template in the rule.
func (c *checker) checkWrite(t *template.Template, into candidates, path []string) {
	if t == nil || len(into) == 0 {
		return
	}
	if problem := into.typeMismatch(t, path[0] == "vars" || path[0] == "functions"); problem != nil {
		c.reportAtKey(path, problem)
		return
	}
	for key, entry := range t.Entries() {
		field, problem := into.follow(key)
		if problem != nil {
			c.reportAtKey(childPath(path, key), problem)
		}
		c.checkWrite(entry, field, childPath(path, key))
	}
	for i := 0; t.IsList() && t.Field(strconv.Itoa(i)) != nil; i++ {
		c.checkWrite(t.Field(strconv.Itoa(i)), into.item(), childPath(path, strconv.Itoa(i)))
	}
	if e := t.Unwrap(); e != nil {
		c.checkWrittenVars(e, into)
		c.checkWrittenCall(e.Callee(), into)
	}
}

// checkWrittenCall checks the body of a library's function, which may be nil, against the field that its result is
// written into.
func (c *checker) checkWrittenCall(callee *expression.Callee, into candidates) {
	if callee == nil {
		return
	}
	if use := (varUse{name: callee.Name, into: into[0].schema}); !c.checkedVars[use] {
		c.checkedVars[use] = true
		c.checkWrite(template.BodyOf(callee), into, []string{"functions", callee.Name})
	}
}

// checkWrittenVars checks each var that an expression may return unchanged against the field that it is written into.
func (c *checker) checkWrittenVars(e *expression.Expression, into candidates) {
	references, _ := e.Results()
	for _, r := range references {
		isVar := r.Variable == "vars" && len(r.Steps) == 0
		// An expression such as filter(vars.list, ...) may remove the items that would not fit the schema.
		mayBeFiltered := into.isList() && !e.IsPath()
		use := varUse{name: r.Member, into: into[0].schema}
		if isVar && !mayBeFiltered && !c.checkedVars[use] {
			c.checkedVars[use] = true
			c.checkWrite(c.rule.Vars[r.Member].Template, into, []string{"vars", r.Member})
		}
	}
}

// typeMismatch returns an error if no candidate accepts the type of the template. In a var, any scalar is accepted for
// a string, because it may be converted when the manifest is rendered.
func (v candidates) typeMismatch(t *template.Template, inVar bool) *expression.Error {
	actual := typeOf(t)
	scalar := actual != openapi.TypeObject && actual != openapi.TypeArray
	accepts := func(p candidate) bool {
		switch wanted := p.schema.Type(); wanted {
		case "":
			return p.schema == nil || scalar
		case openapi.TypeInteger:
			return actual == openapi.TypeNumber
		default:
			return actual == wanted || wanted == openapi.TypeString && scalar && inVar
		}
	}
	if actual == "" || slices.ContainsFunc(v, accepts) {
		return nil
	}
	wanted := v[0].schema.Type()
	problem := &expression.Error{
		Message: fmt.Sprintf("%s must be %s, not %s", v[0], describeType(wanted), describeType(actual)),
	}
	switch {
	case wanted == openapi.TypeArray:
		problem.Suggestion = `begin each item with "- "`
	case wanted == openapi.TypeString && scalar:
		problem.Suggestion = "put it in quotes"
	case actual == openapi.TypeString:
		problem.Suggestion = "write a value without quotes, and an expression as ${…}"
	}
	return problem
}

// typeOf returns the OpenAPI type of a template's result, or "" if that depends on an expression.
func typeOf(t *template.Template) string {
	if len(t.Keys()) > 0 {
		return openapi.TypeObject
	}
	if t.IsList() && t.Unwrap() == nil {
		return openapi.TypeArray
	}
	literal, _ := t.Literal()
	return literalType(literal)
}

func literalType(literal any) string {
	switch literal.(type) {
	case string:
		return openapi.TypeString
	case bool:
		return openapi.TypeBoolean
	case int64, float64:
		return openapi.TypeNumber
	case map[string]any:
		return openapi.TypeObject
	}
	return ""
}

// checkPointer checks a literal JSON pointer of a JSON patch against the targets v, and returns the candidates for the
// field that it points to. It returns none for a computed pointer.
func (c *checker) checkPointer(t *template.Template, v candidates, path []string) candidates {
	literal, _ := t.Literal()
	text, ok := literal.(string)
	if !ok {
		return nil
	}
	offset := 0
	for _, token := range strings.Split(text, "/")[1:] {
		offset++
		var problem *expression.Error
		_, err := strconv.Atoi(token)
		isIndex := err == nil || token == "-"
		if isIndex && slices.ContainsFunc(v, candidate.isList) {
			v = v.item()
		} else if v, problem = v.follow(jsonpointer.Unescape(token)); problem != nil {
			c.report(path, false, offset, problem)
		}
		offset += len(token)
	}
	return v
}

func childPath(path []string, key string) []string { return append(slices.Clip(path), key) }
