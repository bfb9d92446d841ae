package rules

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/template"
	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

// formulaCompiler compiles the expressions and templates of one rule, and keeps them for the analyses.
type formulaCompiler struct {
	*validate.Validator
	rule *Rule
	// members holds the names that the rule declares under related, vars and actions.
	members map[string][]string
	// hiddenVars names the vars that come from libraries and groups. groups holds the latter by their full names.
	hiddenVars []string
	groups     map[string]*group
	linker     *linker
	// all holds every formula that compiled, in the order of compilation.
	all []*formula
	// definitions holds the vars and look-ups.
	definitions map[expression.Root]*definition
}

// formula is a compiled field of a rule: either a bare expression or a template. Its template is nil if the field is
// absent or has an error.
type formula struct {
	location
	yaml     *yamlnode.Node
	template *template.Template
	// expression is set for a bare expression, which the template then wraps.
	expression *expression.Expression
	sites      []*site
}

// site is one expression in a formula, with what the analyses need to know about it.
type site struct {
	Site
	// yaml is the string that holds it.
	yaml         *yamlnode.Node
	restrictions []restriction
	// mentions lists the variables that the expression reads.
	mentions []expression.Root
}

// expression compiles a field that holds a bare expression.
func (c *formulaCompiler) expression(n *yamlnode.Node, in location) *formula {
	f := &formula{location: in, yaml: n}
	if n == nil {
		return f
	}
	in.written = n
	source := n.Raw
	if n.JSONType() == "boolean" {
		source, _ = jsonvalue.Text(n.Value)
	}
	compiled, err := expression.Compile(source, c.scope(in))
	if err != nil {
		failure, _ := errors.AsType[*expression.Error](err)
		c.refuseSource(n, failure.Offset, failure.Message, failure.Suggestion)
		return f
	}
	f.expression = compiled
	f.template = template.FromExpression(compiled)
	c.addSite(f, template.Site{}, compiled)
	c.keep(f)
	return f
}

// template compiles a field that holds a template.
func (c *formulaCompiler) template(n *yamlnode.Node, in location, options template.Options) *formula {
	f := &formula{location: in, yaml: n}
	if n == nil {
		return f
	}
	in.written = n
	if in.items != nil {
		options.Items = in.items.template
	}
	if in.loop != nil {
		options.GroupItems = in.loop.ForEach
	}
	options.Var = c.rule.varTemplate
	options.Spelling = func(path []string) string { return n.StringAt(path, false).Raw }
	compiled, errs := template.Compile(n.Value, c.scope(in), options)
	for _, err := range errs {
		holder := n.StringAt(err.Path, err.InKey)
		unclosed := strings.Count(holder.Raw, "{") > strings.Count(holder.Raw, "}")
		if err.InKey && holder.IsPlainScalar() && unclosed {
			c.Errorf(holder.After(), yamlnode.ColonInValue).Suggest("put the whole value in quotes")
			continue
		}
		c.refuseSource(holder, err.Offset, err.Message, err.Suggestion)
	}
	if len(errs) > 0 {
		return f
	}
	f.template = compiled
	for at, e := range compiled.Expressions() {
		c.addSite(f, at, e)
	}
	c.keep(f)
	return f
}

// text compiles a template with the default options.
func (c *formulaCompiler) text(n *yamlnode.Node, in location) *template.Template {
	return c.template(n, in, template.Options{}).template
}

// structure compiles a template that must render a map or a list. It is written either as YAML or as a single ${…}.
func (c *formulaCompiler) structure(n *yamlnode.Node, in location, options template.Options) *formula {
	f := c.template(n, in, options)
	if f.template != nil && n.JSONType() == "string" && f.template.Unwrap() == nil {
		c.Errorf(n.At, "%s is a piece of text here", in.path[len(in.path)-1]).
			Suggest("write it as YAML, or as exactly one ${…}")
		f.template = nil
	}
	return f
}

// refuseSource reports an error at a byte offset in a string. If YAML cut the string short at " #", it reports that
// instead, as the real cause.
func (c *formulaCompiler) refuseSource(n *yamlnode.Node, offset int, message, suggestion string) {
	switch {
	case n.Broken, c.Full():
	case n.CutByComment() && isUnfinished(n.Raw):
		c.Errorf(n.After(), `YAML reads " #" as the start of a comment`).Suggest("put the whole value in quotes")
	default:
		c.Errorf(n.Within(offset), "%s", message).Suggest(suggestion)
	}
}

// isUnfinished reports whether a text has an unclosed bracket or quote.
func isUnfinished(text string) bool {
	count := func(chars string) (n int) {
		for _, char := range chars {
			n += strings.Count(text, string(char))
		}
		return n
	}
	return count("([{") > count(")]}") || count(`"'`)%2 == 1
}

func (c *formulaCompiler) addSite(f *formula, at template.Site, e *expression.Expression) {
	s := &site{
		Site: Site{
			Path:       slices.Concat(f.path, at.Path),
			InKey:      at.InKey,
			Offset:     at.Offset,
			Expression: e,
			Action:     f.action,
			Lookup:     f.lookup,
		},
		yaml:         f.yaml.StringAt(at.Path, at.InKey),
		restrictions: f.restrictions,
		mentions:     sortedRoots(e.Reads(fields.All())),
	}
	if f.loop != nil {
		s.Loop = f.loop.ActionGroup
	}
	f.sites = append(f.sites, s)
	c.rule.Sites = append(c.rule.Sites, s.Site)
}

// keep registers a compiled formula for the analyses.
func (c *formulaCompiler) keep(f *formula) {
	c.all = append(c.all, f)
	if d := c.definitions[f.owner]; d != nil {
		d.formulas = append(d.formulas, f)
	}
}

func sortedRoots[V any](byRoot map[expression.Root]V) []expression.Root {
	return slices.SortedFunc(maps.Keys(byRoot), func(a, b expression.Root) int {
		return cmp.Or(cmp.Compare(a.Variable, b.Variable), cmp.Compare(a.Member, b.Member))
	})
}

// at returns the cursor at which the expression begins.
func (s *site) at() yamlnode.Cursor { return s.yaml.Within(s.Offset) }

// mention returns the cursor at which the expression first names a variable.
func (s *site) mention(root expression.Root) yamlnode.Cursor {
	name := root.String()
	if dot := strings.LastIndexByte(root.Member, '.'); dot >= 0 {
		name = root.Member[dot+1:] // What comes before the last name of something in a library or a group varies.
	}
	for i := s.Offset; i < len(s.yaml.Raw); i++ {
		rest, ok := strings.CutPrefix(s.yaml.Raw[i:], name)
		if ok && !startsWithWord(rest) {
			return s.yaml.Within(i)
		}
	}
	return s.at()
}

// cluster compiles the name of the Secret that holds a remote cluster's kubeconfig.
func (c *formulaCompiler) cluster(n *yamlnode.Node, in location) *formula {
	name := n
	if n.JSONType() == "object" {
		name = n.Get("name")
		if len(n.Entries) != 2 || name == nil || !n.Has("namespace") {
			c.Errorf(n.At, "cluster is the name of a Secret, or a map with exactly namespace and name")
		}
		c.ValidLiterals(n.Get("namespace"), "a namespace", validation.IsDNS1123Label)
	}
	c.ValidLiterals(name, "the name of a Secret", validation.IsDNS1123Subdomain)
	return c.template(n, in.at("cluster"), template.Options{})
}

// itemExpression compiles one of the engine's own expressions, whose only variable is item.
func itemExpression(source string) *expression.Expression {
	e, _ := expression.Compile(source, &expression.Scope{Variables: []string{varItem}}) // The source is a constant.
	return e
}

// itemReads returns the fields of item that an expression reads.
func itemReads(e *expression.Expression) *fields.Set {
	return e.Reads(fields.All())[expression.Root{Variable: varItem}]
}
