package rules

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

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
	// groups holds the group that each spec with include or actions stands for. actionCount counts all specs.
	groups      map[*actionSpec]*group
	actionCount int
}

// compiled is the result of compiling one document with its libraries, before the checks across rules.
type compiled struct {
	rule   *Rule
	errors []*Error
	// formulas can compile further expressions into the rule. The loader does not keep it.
	formulas *formulaCompiler
}

// newCompiler returns a compiler that fills in a rule. It starts with the errors of the document's YAML and libraries.
func newCompiler(rule *Rule, format yamlnode.Format, yamlErrors []*Error, used uses) *compiler {
	v := &validate.Validator{Format: format}
	for _, err := range slices.Concat(yamlErrors, used.errors) {
		v.Add(err)
	}
	rule.Vars = map[string]*Var{}
	rule.Named = map[string]*Action{}
	rule.Groups = map[string]*ActionGroup{}
	rule.mounts = map[string]*yamlnode.Node{}
	rule.lists = map[expression.Root]bool{}
	formulas := &formulaCompiler{
		Validator:   v,
		rule:        rule,
		members:     map[string][]string{},
		groups:      map[string]*group{},
		definitions: map[expression.Root]*definition{},
	}
	formulas.linker = newLinker(formulas, used)
	return &compiler{
		Validator: v, rule: rule, formulas: formulas,
		compiledActions: map[*Action]*actionCompiler{}, groups: map[*actionSpec]*group{},
	}
}

func compile(document Document, format yamlnode.Format, used uses) compiled {
	root := document.Root
	rule := &Rule{
		Revision: revision(root.Get("spec").Plain()),
		Staged:   revision(stagedPart(root.Get("spec").Plain())),
		Position: document.Position,
		Text:     document.Source,
		spec:     root.Get("spec"),
		document: document,
		uses:     used,
	}
	c := newCompiler(rule, format, document.Errors, used)
	spec := validate.Decode[documentSpec](c.Validator, root, "a rule")
	if spec.Metadata != nil {
		c.metadata(spec.Metadata)
	}
	// Without its libraries, every use of them would be a further error.
	if spec.Spec != nil && used.errors == nil {
		c.compileSpec(spec.Spec, root.KeyAt("spec"))
	}
	if err := c.completeText(document); err != nil {
		c.Errorf(root.At, "%v", err)
	}
	return compiled{rule: rule, errors: c.Errors, formulas: c.formulas}
}

// completeText makes Rule.Text hold all that the rule is compiled from.
func (c *compiler) completeText(document Document) error {
	// Libraries follow on a new line, and a line break after a block scalar would become part of its value.
	if c.rule.Text == "" || c.rule.spec.Has(sectionUse) && !strings.HasSuffix(c.rule.Text, "\n") {
		text, err := yamlnode.Marshal(document.Value)
		if err != nil {
			return err
		}
		c.rule.Text = text
	}
	return c.formulas.linker.addToRevision()
}

func (c *compiler) metadata(spec *metadataSpec) {
	if c.Valid(spec.Name, "the rule's name", validation.IsDNS1123Label) {
		c.rule.Name = spec.Name.Str()
	}
	if c.Valid(spec.Namespace, "a namespace", validation.IsDNS1123Label) {
		c.namespace = spec.Namespace.Str()
	}
	c.rule.Approved = spec.Annotations.Get(approveAnnotation).Str()
	c.checkAnnotations(spec, approveAnnotation)
}

// checkAnnotations reports each annotation of the engine's prefix but the one that the document may have.
func (c *compiler) checkAnnotations(spec *metadataSpec, known string) {
	for _, e := range spec.Annotations.Pairs() {
		if e.Name() != known && strings.HasPrefix(e.Name(), Group+"/") {
			c.Errorf(e.Key.At, "unknown annotation %q", e.Name()).SuggestNearest(e.Name(), []string{known})
		}
	}
}

// compileSpec compiles each section, and then analyses the rule as a whole.
func (c *compiler) compileSpec(spec *ruleSpec, at yamlnode.Cursor) {
	if count := countExpressions(spec.YAML); count > maxExpressions {
		c.Errorf(at, "a rule may have at most %d expressions, and this one has %d", maxExpressions, count)
		return
	}
	if expanded := &c.formulas.linker.expanded; spec.Use != nil || expanded.maxBytes > 0 {
		expanded.add(sizeOf(spec.YAML))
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
	if problem := c.formulas.linker.expanded.problem(); problem != "" && len(c.Errors) == 0 {
		c.Errorf(at, "%s", problem)
	} else if len(c.rule.Vars) > maxEntries {
		c.Errorf(at, "a rule may have at most %d vars, with those of its libraries and its groups' arguments", maxEntries)
	} else {
		c.analyse(match)
	}
}

// analyse runs the analyses that need every section. Their order matters: all need the sorted definitions, and the
// undo check needs the targets.
func (c *compiler) analyse(match *formula) {
	g := c.newGraph()
	g.sortDefinitions()
	g.resolveActionReads()
	(&restrictionChecker{graph: g, uses: map[expression.Root]map[string]bool{}}).check()
	g.resolveTargets()
	g.resolveOwned()
	computeHashes(g, match)
	g.computeReads()
	g.addRolloutReads()
	g.addOutcomeReads()
	g.checkSharedReads()
	undoChecker{graph: g}.check(match)
	secretGuard{graph: g}.check()
}

func (c *compiler) newGraph() *graph {
	members := maps.Clone(c.formulas.members)
	members[varVars] = slices.Concat(members[varVars], c.formulas.hiddenVars)
	members[varActions] = slices.Sorted(maps.Keys(c.rule.Named))
	return &graph{
		Validator:    c.Validator,
		rule:         c.rule,
		formulas:     c.formulas.all,
		actions:      c.compiledActions,
		groups:       c.formulas.groups,
		linker:       c.formulas.linker,
		members:      members,
		definitions:  c.formulas.definitions,
		statusWrites: c.statusWrites(),
	}
}

// WithScope returns a private copy of the rule, and the scope of an expression that is evaluated in a pass of that
// copy. Compiling the expression adds to the copy what it uses of the rule's libraries.
func (r *Rule) WithScope() (*Rule, *expression.Scope) {
	again := compile(r.document, yamlnode.Format{}, r.uses)
	copied := *r
	copied.Vars = again.rule.Vars
	maps.Copy(copied.Vars, r.Vars)
	in := inPass().with(varResult)
	in.written = r.spec
	return &copied, again.formulas.scope(in)
}
