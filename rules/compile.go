package rules

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	kubectlyaml "sigs.k8s.io/yaml"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/validate"
	"windvane.dev/windvane/rules/yamlnode"
)

// compiler turns one document into a rule. It continues after an error, so that it finds them all. The rule is then
// incomplete, and is never run.
type compiler struct {
	*validate.Validator
	rule            *Rule
	formulas        *formulaCompiler
	compiledActions map[*Action]*actionCompiler
	// namespace is that of the document's metadata, or "".
	namespace string
	// statusFields holds the fields that the status section may set.
	statusFields []write
}

// compiled is the result of compiling one document on its own, before the checks across rules.
type compiled struct {
	rule   *Rule
	errors []*Error
}

func compile(document Document, format yamlnode.Format) compiled {
	root := document.Root
	v := &validate.Validator{Format: format}
	rule := &Rule{
		Revision: revision(root.Get("spec").Plain()),
		Staged:   revision(stagedPart(root.Get("spec").Plain())),
		Position: document.Position,
		Text:     document.Source,
		Named:    map[string]*Action{},
		spec:     root.Get("spec"),
		lists:    map[expression.Root]bool{},
	}
	c := &compiler{
		Validator: v,
		rule:      rule,
		formulas: &formulaCompiler{
			Validator:   v,
			rule:        rule,
			members:     map[string][]string{},
			definitions: map[expression.Root]*definition{},
		},
		compiledActions: map[*Action]*actionCompiler{},
	}
	for _, err := range document.Errors {
		v.Add(err)
	}
	spec := validate.Decode[documentSpec](v, root, "a rule")
	if spec.Metadata != nil {
		c.metadata(spec.Metadata)
	}
	if spec.Spec != nil {
		c.compileSpec(spec.Spec, root.KeyAt("spec"))
	}
	if rule.Text == "" {
		text, err := kubectlyaml.Marshal(document.Value)
		if err != nil {
			v.Errorf(root.At, "%v", err)
		}
		rule.Text = string(text)
	}
	return compiled{rule: rule, errors: v.Errors}
}

func (c *compiler) metadata(spec *metadataSpec) {
	if c.Valid(spec.Name, "the rule's name", validation.IsDNS1123Label) {
		c.rule.Name = spec.Name.Str()
	}
	if c.Valid(spec.Namespace, "a namespace", validation.IsDNS1123Label) {
		c.namespace = spec.Namespace.Str()
	}
	for _, e := range spec.Annotations.Pairs() {
		if e.Name() == approveAnnotation {
			c.rule.Approved = e.Value.Str()
		} else if strings.HasPrefix(e.Name(), Group+"/") {
			c.Errorf(e.Key.At, "unknown annotation %q", e.Name()).SuggestNearest(e.Name(), []string{approveAnnotation})
		}
	}
}

// compileSpec compiles each section, and then analyses the rule as a whole.
func (c *compiler) compileSpec(spec *ruleSpec, at yamlnode.Cursor) {
	if count := countExpressions(spec.YAML); count > maxExpressions {
		c.Errorf(at, "a rule may have at most %d expressions, and this one has %d", maxExpressions, count)
		return
	}
	if !c.declareNames(spec) {
		return
	}
	(&watchCompiler{Validator: c.Validator, rule: c.rule, formulas: c.formulas}).watch(spec)
	c.define(spec.Define)
	c.settings(spec)
	c.vars(spec.Vars)
	(&lookupCompiler{Validator: c.Validator, rule: c.rule, formulas: c.formulas}).related(spec)
	match := c.formulas.expression(spec.Match, inPass("match").refusing(actionsInMatch, nowInCondition, sustainedInMatch))
	c.rule.Match = match.expression
	c.rule.Actions = c.actions(spec.Actions, inPass("actions"))
	c.status(spec.Status)
	c.conditions(spec.Conditions)
	c.finalizer(spec.Finalizer)
	c.hooks(spec.Hooks)
	c.rollout(spec.Rollout)
	c.analyse(match)
}

// analyse runs the analyses that need every section. Their order matters: all need the sorted definitions, and the
// undo check needs the targets.
func (c *compiler) analyse(match *formula) {
	g := &graph{
		Validator:    c.Validator,
		rule:         c.rule,
		formulas:     c.formulas.all,
		actions:      c.compiledActions,
		members:      c.formulas.members,
		definitions:  c.formulas.definitions,
		statusWrites: c.statusWrites(),
	}
	g.sortDefinitions()
	g.resolveActionReads()
	(&restrictionChecker{graph: g, uses: map[expression.Root]map[string]bool{}}).check()
	g.resolveTargets()
	g.resolveOwned()
	computeHashes(g, match)
	g.computeReads()
	g.addRolloutReads()
	undoChecker{graph: g}.check(match)
	secretGuard{graph: g}.check()
}
