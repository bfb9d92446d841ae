package rules

import (
	"regexp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/rules/define"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/template"
	"windvane.dev/windvane/rules/yamlnode"
)

func (c *compiler) status(n *yamlnode.Node) {
	f := c.formulas.structure(n, inPass("status").with(varResult).shownIn("status"), template.Options{})
	c.rule.Status = f.template
	c.statusFields, _ = c.rule.writesOf(f, "status")
	if spec := c.rule.spec; n.Has("conditions") && (spec.Has("conditions") || spec.Has("define")) {
		c.Errorf(n.KeyAt("conditions"), "status.conditions is written from the rule's conditions").
			Suggest("list these under spec.conditions")
	}
}

func (c *compiler) conditions(specs []*conditionSpec) {
	declared := func(name string) bool {
		return slices.ContainsFunc(c.rule.Conditions, func(other *Condition) bool { return other.Type == name })
	}
	for i, spec := range specs {
		if c.Valid(spec.Type, "a condition's type", validation.IsQualifiedName) && declared(spec.Type.Str()) {
			c.Errorf(spec.Type.At, "the condition %s is declared twice", spec.Type.Str())
		}
		c.rule.Conditions = append(c.rule.Conditions, c.condition(spec, inPass("conditions", strconv.Itoa(i))))
	}
	if c.rule.spec.Has("define") && !declared(define.ReadyCondition) {
		scope := c.formulas.scope(inPass().with(varResult))
		of := func(field string) *template.Template {
			// This text always compiles.
			t, _ := template.Compile("${result."+field+"}", scope, template.Options{})
			return t
		}
		c.rule.Conditions = append(
			c.rule.Conditions,
			&Condition{Type: define.ReadyCondition, Status: of("ok"), Reason: of("reason"), Message: of("message")},
		)
	}
}

// reasonPattern is the validation pattern of metav1.Condition.Reason.
var reasonPattern = regexp.MustCompile(`^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$`)

func (c *compiler) condition(spec *conditionSpec, in location) *Condition {
	in = in.with(varResult).shownIn("a condition")
	statuses := []string{"True", "False", "Unknown", "true", "false"}
	if n := spec.Status; n.JSONType() == "string" && n.IsLiteral() && !slices.Contains(statuses, n.Raw) {
		c.Errorf(n.At, "status must be a boolean, or True, False or Unknown, not %q", n.Raw).
			Suggest("an expression is written ${…} here")
	}
	if n := spec.Reason; n.IsLiteral() && !reasonPattern.MatchString(n.Raw) {
		c.Errorf(n.At, "a reason is one word in UpperCamelCase, not %q", n.Raw).
			Suggest("put sentences in message; an expression is written ${…} here")
	}
	return &Condition{
		Type:    spec.Type.Str(),
		Status:  c.formulas.text(spec.Status, in.at("status")),
		Reason:  c.formulas.text(spec.Reason, in.at("reason")),
		Message: c.formulas.text(spec.Message, in.at("message")),
	}
}

// statusWrites returns the fields of the watched object that status and conditions may set.
func (c *compiler) statusWrites() []write {
	writes := slices.Clone(c.statusFields)
	if c.rule.Conditions != nil {
		section := "conditions"
		if !c.rule.spec.Has(section) {
			section = "define"
		}
		writes = append(writes, write{path: fields.Path{"status", "conditions"}, at: c.rule.spec.KeyAt(section)})
	}
	return writes
}
