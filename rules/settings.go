package rules

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"windvane.dev/windvane/rules/yamlnode"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/rules/define"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/schedule"
	"windvane.dev/windvane/rules/validate"
)

const (
	defaultShares = 30
	maxShares     = 1_000_000
)

// settings compiles the fields of spec that cannot contain expressions.
func (c *compiler) settings(spec *ruleSpec) {
	rule := c.rule
	rule.Every = c.ParseDuration(spec.Every, "every")
	c.schedule(spec)
	c.flow(spec.Flow)
	c.deleteLimit(spec.DeleteLimit)
	rule.Pausable = spec.Pausable.IsTrue() || spec.Pausable == nil && spec.Define != nil
	rule.Suspend = spec.Suspend.IsTrue()
	if c.Valid(spec.ServiceAccount, "serviceAccount", c.serviceAccountProblems) {
		rule.ServiceAccount = c.serviceAccount(spec.ServiceAccount.Raw)
	}
	if c.Valid(spec.Formerly, "a rule's name", validation.IsDNS1123Label) {
		if spec.Formerly.Raw == rule.Name {
			c.Errorf(spec.Formerly.At, "formerly is the rule's own name").
				Suggest("give the name that it had before, or remove it")
		} else {
			rule.Formerly = spec.Formerly.Raw
		}
	}
}

func (c *compiler) deleteLimit(node *yamlnode.Node) {
	if !c.Literal(node, "deleteLimit") {
		return
	}
	switch count, err := strconv.Atoi(node.Raw); {
	case node.Raw == "none":
		c.rule.DeleteLimit.None = true
	case err != nil || count < 0:
		c.Errorf(node.At, "deleteLimit is %s, and must be a whole number from 0, or none", node.Raw)
	default:
		c.rule.DeleteLimit.Count = &count
	}
}

// serviceAccount parses namespace/name, or a name in the rule's own namespace.
func (c *compiler) serviceAccount(text string) types.NamespacedName {
	if namespace, name, qualified := strings.Cut(text, "/"); qualified {
		return types.NamespacedName{Namespace: namespace, Name: name}
	}
	return types.NamespacedName{Namespace: c.namespace, Name: text}
}

func (c *compiler) serviceAccountProblems(text string) []string {
	account := c.serviceAccount(text)
	if validation.IsDNS1123Label(account.Namespace) != nil || validation.IsDNS1123Subdomain(account.Name) != nil {
		return []string{"it is namespace/name, as in ops/deployer, or only a name if the rule has a metadata.namespace"}
	}
	return nil
}

func (c *compiler) schedule(spec *ruleSpec) {
	zone := ""
	if c.Literal(spec.TimeZone, "timeZone") {
		switch _, err := schedule.LoadZone(spec.TimeZone.Raw); {
		case err != nil:
			c.Errorf(spec.TimeZone.At, "timeZone: %v", err)
		case !spec.YAML.Has("schedule"):
			c.Errorf(spec.YAML.KeyAt("timeZone"), "timeZone is the zone of schedule, and there is none").
				Suggest("between() takes its zone as a third argument")
		default:
			zone = spec.TimeZone.Raw
		}
	}
	if c.Literal(spec.Schedule, "schedule") {
		var err error
		if c.rule.Schedule, err = schedule.ParseCron(spec.Schedule.Raw, zone); err != nil {
			c.Errorf(spec.Schedule.At, "schedule: %v", err)
		}
	}
}

var ratePattern = regexp.MustCompile(`^([0-9]{1,9}) */ *([0-9.]*)([a-z].*)$`)

func (c *compiler) flow(spec *flowSpec) {
	flow := &c.rule.Flow
	flow.Shares = defaultShares
	if spec == nil {
		return
	}
	flow.Serial = spec.Serial.IsTrue()
	if shares, ok := spec.Shares.Plain().(int64); ok {
		if shares < 1 || shares > maxShares {
			c.Errorf(spec.Shares.At, "shares must be between 1 and %d", maxShares)
		}
		flow.Shares = int(shares)
	}
	if spec.Rate == nil {
		return
	}
	if parts := ratePattern.FindStringSubmatch(spec.Rate.Raw); parts != nil {
		// A part that does not parse stays zero, which is reported below.
		flow.Rate, _ = strconv.Atoi(parts[1])
		flow.Per, _ = schedule.ParseDuration(cmp.Or(parts[2], "1") + parts[3])
	}
	if flow.Rate <= 0 || flow.Per <= 0 {
		c.Errorf(spec.Rate.At, "rate must be a count above zero for each duration, not %q", spec.Rate.Raw).
			Suggest("write it as in 10/m or 3/30s")
	}
}

// define compiles the define section into the CRD of the watched kind.
func (c *compiler) define(spec *define.Spec) {
	if spec == nil {
		return
	}
	if linker := c.formulas.linker; len(linker.links) > 0 {
		spec.Sets = linker.fieldSets(linker.own)
	}
	kind := c.definedKind()
	c.rule.Definition = define.Build(c.Validator, spec, kind)
	// If the definition is not a valid CRD, Build has recorded why.
	kinds, _ := openapi.FromCRD(c.rule.Definition)
	c.rule.defined = kinds[kind].Schema
}

// definedKind returns the watched kind, and reports an error if define cannot create a CRD for it.
func (c *compiler) definedKind() schema.GroupVersionKind {
	if len(c.rule.Watch) == 0 {
		return schema.GroupVersionKind{}
	}
	kind := c.rule.Watch[0].Kind
	at := c.rule.spec.KeyAt("define")
	switch {
	case slices.ContainsFunc(c.rule.Watch, func(s *Source) bool { return s.Kind.Empty() }):
	case slices.ContainsFunc(c.rule.Watch, func(s *Source) bool { return s.Kind != kind }):
		c.Errorf(at, "define describes one kind, and this rule watches several").
			Suggest("define each kind in a rule of its own")
	case !strings.Contains(kind.Group, ".") || validate.IsKubernetesDomain(kind.Group):
		c.Errorf(at, "define needs a kind in a group of your own, and %s is not one", kind.GroupVersion()).
			Suggest("watch an apiVersion such as example.com/v1")
	}
	return kind
}
