package rules

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
	"windvane.dev/windvane/rules/template"
)

// setting is where in a rule a formula stands, and so what it may read and where its value goes.
type setting struct {
	// path is its keys under spec.
	path      []string
	variables []string
	// owner is the var or look-up of which it is a part.
	owner  expression.Root
	action *Action
	lookup *Lookup
	// trigger says that it sees only the object of an event.
	trigger bool
	// public names the place, if others can read what it gives.
	public       string
	restrictions []restriction
	// demand is what the engine uses of its value.
	demand *fields.Set
}

func inPass(path ...string) setting {
	return setting{path: path, variables: []string{varObject}, restrictions: []restriction{randomOutsideCreate}, demand: fields.All()}
}

func (s setting) at(keys ...string) setting {
	s.path = slices.Concat(s.path, keys)
	return s
}

func (s setting) with(variables ...string) setting {
	s.variables = slices.Concat(s.variables, variables)
	return s
}

func (s setting) refusing(restrictions ...restriction) setting {
	s.restrictions = slices.Concat(s.restrictions, restrictions)
	return s
}

func (s setting) shownIn(place string) setting {
	s.public = place
	return s
}

func (s setting) demanding(demand *fields.Set) setting {
	s.demand = demand
	return s
}

func (s setting) inHook() bool { return s.path[0] == "hooks" }

func (c *compiler) scope(in setting) *expression.Scope {
	scope := &expression.Scope{Variables: in.variables, Members: c.members, IsList: c.rule.isList, Refused: map[string]string{
		varOld:      "old exists only in a modified trigger or hook",
		varItem:     "item exists only in where, and in an action with forEach",
		varIndex:    "index exists only in an action with forEach",
		varResult:   "result exists only in status and conditions",
		varError:    "error exists only in the errored hook",
		varResponse: "response exists only in the save of an http action",
	}}
	for _, variable := range in.variables {
		delete(scope.Refused, variable)
	}
	if in.trigger {
		scope.Members = nil
		for section := range c.members {
			scope.Refused[section] = "a trigger cannot read " + section + ": it sees only the object of its event"
		}
	}
	return scope
}

// formula is a compiled expression or template. Its template is nil if the rule
// does not state it, or if it has a mistake.
type formula struct {
	setting
	yaml     *node
	template *template.Template
	// expression is set for a bare expression, which the template then wraps.
	expression *expression.Expression
	sites      []*site
}

// site is one expression of a formula, as it is written.
type site struct {
	Site
	// yaml is the string that holds it.
	yaml         *node
	restrictions []restriction
	// mentions lists the variables that it reads.
	mentions []expression.Root
}

// expression compiles a field that holds a bare expression.
func (c *compiler) expression(n *node, in setting) *formula {
	f := &formula{setting: in, yaml: n}
	if n == nil {
		return f
	}
	source := n.raw
	if n.jsonType() == "boolean" {
		source, _ = jsonvalue.Text(n.value)
	}
	compiled, err := expression.Compile(source, c.scope(in))
	if err != nil {
		mistake, _ := errors.AsType[*expression.Error](err)
		c.refuseSource(n, mistake.Offset, mistake.Message, mistake.Suggestion)
		return f
	}
	f.expression, f.template = compiled, template.FromExpression(compiled)
	c.addSite(f, template.Site{}, compiled)
	c.keep(f)
	return f
}

// template compiles a field that holds a template.
func (c *compiler) template(n *node, in setting, options template.Options) *formula {
	f := &formula{setting: in, yaml: n}
	if n == nil {
		return f
	}
	if in.action != nil {
		options.Items = in.action.ForEach
	}
	options.Var = c.rule.varTemplate
	options.Spelling = func(path []string) string { return n.stringAt(path, false).raw }
	compiled, mistakes := template.Compile(n.value, c.scope(in), options)
	for _, mistake := range mistakes {
		holder := n.stringAt(mistake.Path, mistake.InKey)
		if mistake.InKey && holder.isPlainScalar() && strings.Count(holder.raw, "{") > strings.Count(holder.raw, "}") {
			c.errorf(holder.within(len(holder.raw)).skip(isBlank), colonInValue).suggest("put the whole value in quotes")
			continue
		}
		c.refuseSource(holder, mistake.Offset, mistake.Message, mistake.Suggestion)
	}
	if len(mistakes) > 0 {
		return f
	}
	f.template = compiled
	for at, e := range compiled.Expressions() {
		c.addSite(f, at, e)
	}
	c.keep(f)
	return f
}

// text compiles a template of a text.
func (c *compiler) text(n *node, in setting) *template.Template {
	return c.template(n, in, template.Options{}).template
}

// structure compiles a template of a map or a list, which may be one expression as a whole.
func (c *compiler) structure(n *node, in setting, options template.Options) *formula {
	f := c.template(n, in, options)
	if f.template != nil && n.jsonType() == "string" && f.template.Unwrap() == nil {
		c.errorf(n.at, "%s is a piece of text here", in.path[len(in.path)-1]).suggest("write it as YAML, or as exactly one ${…}")
		f.template = nil
	}
	return f
}

// refuseSource reports a mistake inside a string. If YAML took the rest of the
// line for a comment, that is the cause.
func (c *compiler) refuseSource(n *node, offset int, message, suggestion string) {
	switch {
	case n.broken, c.full():
	case n.cutByComment() && isUnfinished(n.raw):
		c.errorf(n.within(len(n.raw)).skip(isBlank), `YAML reads " #" as the start of a comment`).suggest("put the whole value in quotes")
	default:
		c.errorf(n.within(offset), "%s", message).suggest(suggestion)
	}
}

// isUnfinished reports whether a text leaves a bracket or a quote open.
func isUnfinished(text string) bool {
	count := func(chars string) (n int) {
		for _, char := range chars {
			n += strings.Count(text, string(char))
		}
		return n
	}
	return count("([{") > count(")]}") || count(`"'`)%2 == 1
}

func (c *compiler) addSite(f *formula, at template.Site, e *expression.Expression) {
	s := &site{
		Site: Site{Path: slices.Concat(f.path, at.Path), InKey: at.InKey, Offset: at.Offset, Expression: e, Action: f.action, Lookup: f.lookup},
		yaml: f.yaml.stringAt(at.Path, at.InKey), restrictions: f.restrictions, mentions: sortedRoots(e.Reads(fields.All())),
	}
	f.sites = append(f.sites, s)
	c.rule.Sites = append(c.rule.Sites, s.Site)
}

func (c *compiler) keep(f *formula) {
	c.formulas = append(c.formulas, f)
	if d := c.definitions[f.owner]; d != nil {
		d.formulas = append(d.formulas, f)
	}
}

func sortedRoots[V any](byRoot map[expression.Root]V) []expression.Root {
	return slices.SortedFunc(maps.Keys(byRoot), func(a, b expression.Root) int {
		return cmp.Or(cmp.Compare(a.Variable, b.Variable), cmp.Compare(a.Member, b.Member))
	})
}

// at gives the place where the expression begins.
func (s *site) at() place { return s.yaml.within(s.Offset) }

// mention gives the place where the expression first names a variable.
func (s *site) mention(root expression.Root) place {
	name := root.String()
	for i := s.Offset; i < len(s.yaml.raw); i++ {
		if rest, ok := strings.CutPrefix(s.yaml.raw[i:], name); ok && (rest == "" || !identifier.MatchString("_"+rest[:1])) {
			return s.yaml.within(i)
		}
	}
	return s.at()
}
