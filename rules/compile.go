package rules

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	kubectlyaml "sigs.k8s.io/yaml"

	"windvane.dev/windvane/rules/expression"
)

// compiler turns one document into a rule. It goes on after a mistake, so that
// it finds them all; the rule is then incomplete, and is never used.
type compiler struct {
	decoder
	root *node
	rule *Rule
	// members holds the names under related, vars and actions.
	members map[string][]string
	// formulas holds every expression and template, in the order of compiling.
	formulas []*formula
	// definitions holds the vars and look-ups, and order lists each after those that it reads.
	definitions map[expression.Root]*definition
	order       []expression.Root
	steps       map[*Action]*step
	// statusFields lists what the status section may set.
	statusFields []write
}

// compile gives the compiler of a document, which holds its rule and its errors.
func compile(document Document, known format) *compiler {
	root := document.root
	c := &compiler{
		decoder: decoder{report: &report{}, format: known},
		root:    root,
		rule: &Rule{
			Revision: revision(root.get("spec").plain()), Position: document.Position, Text: document.source,
			spec: root.get("spec"), Named: map[string]*Action{}, lists: map[expression.Root]bool{},
		},
		members:     map[string][]string{},
		definitions: map[expression.Root]*definition{},
		steps:       map[*Action]*step{},
	}
	for _, err := range document.Errors {
		own := *err
		c.add(&own)
	}
	spec := decodeAs[documentSpec](&c.decoder, root, "a rule")
	if spec.Metadata != nil {
		c.metadata(spec.Metadata)
	}
	if spec.Spec != nil {
		c.compileSpec(spec.Spec)
	}
	if c.rule.Text == "" {
		text, err := kubectlyaml.Marshal(document.Value)
		if err != nil {
			c.errorf(root.at, "%v", err)
		}
		c.rule.Text = string(text)
	}
	return c
}

func (c *compiler) metadata(spec *metadataSpec) {
	if c.valid(spec.Name, "the rule's name", validation.IsDNS1123Label) {
		c.rule.Name = spec.Name.str()
	}
	for _, e := range spec.Annotations.pairs() {
		if e.name() == approveAnnotation {
			c.rule.Approved = e.value.str()
		} else if strings.HasPrefix(e.name(), Group+"/") {
			c.errorf(e.key.at, "unknown annotation %q", e.name()).nearest(e.name(), []string{approveAnnotation})
		}
	}
}

// compileSpec compiles each section, and then checks what only shows across them.
func (c *compiler) compileSpec(spec *ruleSpec) {
	if count := spec.yaml.countExpressions(); count > maxExpressions {
		c.errorf(c.root.keyAt("spec"), "a rule may have at most %d expressions, and this one has %d", maxExpressions, count)
		return
	}
	if !c.declareNames(spec) {
		return
	}
	c.watch(spec)
	c.define(spec.Define)
	c.settings(spec)
	c.vars(spec.Vars)
	c.related(spec)
	match := c.expression(spec.Match, inPass("match").refusing(actionsInMatch, nowInCondition, sustainedInMatch))
	c.rule.Match = match.expression
	c.rule.Actions = c.actions(spec.Actions, inPass("actions"))
	c.status(spec.Status)
	c.conditions(spec.Conditions)
	c.finalizer(spec.Finalizer)
	c.hooks(spec.Hooks)

	c.sortDefinitions()
	c.checkRestrictions()
	c.resolveTargets()
	c.resolveOwned()
	c.computeShapes(spec, match)
	c.computeReads()
	c.checkUndoing(match)
	c.guardSecrets()
}
