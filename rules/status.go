package rules

import (
	"regexp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/template"
)

// readyCondition is the type of the condition that define adds.
const readyCondition = "Ready"

func (c *compiler) status(n *node) {
	f := c.structure(n, inPass("status").with(varResult).shownIn("status"), template.Options{})
	c.rule.Status = f.template
	c.statusFields, _ = c.writesOf(f, "status")
	if spec := c.rule.spec; n.has("conditions") && (spec.has("conditions") || spec.has("define")) {
		c.errorf(n.keyAt("conditions"), "status.conditions is written from the rule's conditions").suggest("list these under spec.conditions")
	}
}

func (c *compiler) conditions(specs []*conditionSpec) {
	stated := func(name string) bool {
		return slices.ContainsFunc(c.rule.Conditions, func(other *Condition) bool { return other.Type == name })
	}
	for i, spec := range specs {
		if c.valid(spec.Type, "a condition's type", validation.IsQualifiedName) && stated(spec.Type.str()) {
			c.errorf(spec.Type.at, "the condition %s is stated twice", spec.Type.str())
		}
		c.rule.Conditions = append(c.rule.Conditions, c.condition(spec, inPass("conditions", strconv.Itoa(i))))
	}
	if c.rule.spec.has("define") && !stated(readyCondition) {
		scope := c.scope(inPass().with(varResult))
		of := func(field string) *template.Template {
			// The text is fixed, and compiles.
			t, _ := template.Compile("${result."+field+"}", scope, template.Options{})
			return t
		}
		c.rule.Conditions = append(c.rule.Conditions, &Condition{Type: readyCondition, Status: of("ok"), Reason: of("reason"), Message: of("message")})
	}
}

// reasonPattern is what the API conventions demand of a condition's reason.
var reasonPattern = regexp.MustCompile(`^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$`)

func (c *compiler) condition(spec *conditionSpec, in setting) *Condition {
	in = in.with(varResult).shownIn("a condition")
	if n := spec.Status; n.jsonType() == "string" && n.isLiteral() && !slices.Contains([]string{"True", "False", "Unknown", "true", "false"}, n.raw) {
		c.errorf(n.at, "status must be a boolean, or True, False or Unknown, not %q", n.raw).suggest("an expression is written ${…} here")
	}
	if n := spec.Reason; n.isLiteral() && !reasonPattern.MatchString(n.raw) {
		c.errorf(n.at, "a reason is one word in UpperCamelCase, not %q", n.raw).suggest("put sentences in message; an expression is written ${…} here")
	}
	return &Condition{
		Type:    spec.Type.str(),
		Status:  c.text(spec.Status, in.at("status")),
		Reason:  c.text(spec.Reason, in.at("reason")),
		Message: c.text(spec.Message, in.at("message")),
	}
}

// statusWrites lists what status and conditions may set on the object.
func (c *compiler) statusWrites() []write {
	writes := slices.Clone(c.statusFields)
	if c.rule.Conditions != nil {
		section := "conditions"
		if !c.rule.spec.has(section) {
			section = "define"
		}
		writes = append(writes, write{fields.Path{"status", "conditions"}, c.rule.spec.keyAt(section)})
	}
	return writes
}
