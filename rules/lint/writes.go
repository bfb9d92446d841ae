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

// splice is a var that stands for a field of a manifest.
type splice struct {
	name string
	into *openapi.Schema
}

func (c *checker) action(action *rules.Action) {
	path := under(action.Path, string(action.Verb))
	if action.Child != nil {
		c.write(action.Child.Manifest, c.objects(expression.Root{Variable: "actions", Member: action.Name}), path)
	}
	if action.Patch == nil {
		return
	}
	var targets value
	for _, root := range action.Reaches {
		targets = append(targets, c.objects(root)...)
	}
	if action.Patch.Subresource == "scale" {
		scale, _, _ := openapi.Builtin(schema.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "Scale"})
		targets = value{object("Scale", scale)}
	}
	if !action.Patch.Operations {
		c.write(action.Patch.Body, targets, path)
		return
	}
	for i := 0; action.Patch.Body.Field(strconv.Itoa(i)) != nil; i++ {
		operation, at := action.Patch.Body.Field(strconv.Itoa(i)), under(path, strconv.Itoa(i))
		c.pointer(operation.Field("from"), targets, under(at, "from"))
		c.write(operation.Field("value"), c.pointer(operation.Field("path"), targets, under(at, "path")), under(at, "value"))
	}
}

func (c *checker) status() {
	parents := c.objects(expression.Root{Variable: "object"})
	if c.rule.Status != nil {
		status, problem := parents.follow("status")
		if problem != nil {
			c.reportAtKey([]string{"status"}, problem)
		}
		c.write(c.rule.Status, status, []string{"status"})
	}
	if _, problem := parents.follow("status", "conditions"); problem != nil && len(c.rule.Conditions) > 0 {
		c.reportAtKey([]string{"conditions"}, problem)
	}
}

// write checks a template, at a path of the rule, whose result goes into a value.
func (c *checker) write(t *template.Template, into value, path []string) {
	if t == nil || len(into) == 0 {
		return
	}
	if problem := into.refuses(t, path[0] == "vars"); problem != nil {
		c.reportAtKey(path, problem)
		return
	}
	for key, entry := range t.Entries() {
		field, problem := into.follow(key)
		if problem != nil {
			c.reportAtKey(under(path, key), problem)
		}
		c.write(entry, field, under(path, key))
	}
	for i := 0; t.IsList() && t.Field(strconv.Itoa(i)) != nil; i++ {
		c.write(t.Field(strconv.Itoa(i)), into.item(), under(path, strconv.Itoa(i)))
	}
	if t.Unwrap() == nil {
		return
	}
	references, _ := t.Unwrap().Results()
	for _, r := range references {
		// A list may be only some of the var's items.
		whole := r.Variable == "vars" && len(r.Steps) == 0 && (!into.isList() || t.Unwrap().String() == r.String())
		if at := (splice{r.Member, into[0].schema}); whole && !c.spliced[at] {
			c.spliced[at] = true
			c.write(c.rule.Vars[r.Member].Template, into, []string{"vars", r.Member})
		}
	}
}

// refuses says why the value cannot take a template's type. A scalar of a var may still become text.
func (v value) refuses(t *template.Template, inVar bool) *expression.Error {
	stated := typeOf(t)
	scalar := stated != openapi.TypeObject && stated != openapi.TypeArray
	takes := func(p part) bool {
		switch wanted := p.schema.Type(); wanted {
		case "":
			return p.schema == nil || scalar
		case openapi.TypeInteger:
			return stated == openapi.TypeNumber
		default:
			return stated == wanted || wanted == openapi.TypeString && scalar && inVar
		}
	}
	if stated == "" || slices.ContainsFunc(v, takes) {
		return nil
	}
	wanted := v[0].schema.Type()
	problem := &expression.Error{Message: fmt.Sprintf("%s must be %s, not %s", v[0], describeType(wanted), describeType(stated))}
	switch {
	case wanted == openapi.TypeArray:
		problem.Suggestion = `begin each item with "- "`
	case wanted == openapi.TypeString && scalar:
		problem.Suggestion = "put it in quotes"
	case stated == openapi.TypeString:
		problem.Suggestion = "write a value without quotes, and an expression as ${…}"
	}
	return problem
}

// typeOf gives the type of a template's result as far as its own text tells, or "".
func typeOf(t *template.Template) string {
	if len(t.Keys()) > 0 {
		return openapi.TypeObject
	} else if t.IsList() && t.Unwrap() == nil {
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

// pointer checks a literal JSON pointer, and gives the value that it names.
func (c *checker) pointer(t *template.Template, v value, path []string) value {
	literal, _ := t.Literal()
	text, ok := literal.(string)
	if !ok {
		return nil
	}
	offset := 0
	for _, token := range strings.Split(text, "/")[1:] {
		offset++
		var problem *expression.Error
		if _, err := strconv.Atoi(token); (err == nil || token == "-") && slices.ContainsFunc(v, part.isList) {
			v = v.item()
		} else if v, problem = v.follow(jsonpointer.Unescape(token)); problem != nil {
			c.report(path, false, offset, problem)
		}
		offset += len(token)
	}
	return v
}

func under(path []string, key string) []string { return append(slices.Clip(path), key) }
