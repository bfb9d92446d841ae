package rules

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/rules/expression"
)

const (
	defaultShares = 30
	maxShares     = 1_000_000
)

// settings compiles the fields of spec that hold no expression.
func (c *compiler) settings(spec *ruleSpec) {
	rule := c.rule
	rule.Every = c.duration(spec.Every, "every")
	c.schedule(spec)
	c.flow(spec.Flow)
	rule.Pausable = spec.Pausable.isTrue() || spec.Pausable == nil && spec.Define != nil
	rule.Suspend = spec.Suspend.isTrue()
	if c.valid(spec.ServiceAccount, "serviceAccount", serviceAccountProblems) {
		namespace, name, _ := strings.Cut(spec.ServiceAccount.raw, "/")
		rule.ServiceAccount = types.NamespacedName{Namespace: namespace, Name: name}
	}
	if c.valid(spec.Formerly, "a rule's name", validation.IsDNS1123Label) {
		if spec.Formerly.raw == rule.Name {
			c.errorf(spec.Formerly.at, "formerly is the rule's own name").suggest("give the name that it had before, or remove it")
		} else {
			rule.Formerly = spec.Formerly.raw
		}
	}
}

func serviceAccountProblems(text string) []string {
	namespace, name, _ := strings.Cut(text, "/")
	if validation.IsDNS1123Label(namespace) != nil || validation.IsDNS1123Subdomain(name) != nil {
		return []string{"it is namespace/name, as in ops/deployer"}
	}
	return nil
}

// duration gives zero for a value that is missing or refused.
func (c *compiler) duration(n *node, what string) time.Duration {
	if !c.literal(n, what) {
		return 0
	}
	d, err := expression.ParseDuration(n.value)
	if err != nil {
		c.errorf(n.at, "%s: %v", what, err)
	} else if d <= 0 {
		c.errorf(n.at, "%s must be longer than zero", what)
	}
	return d
}

func (c *compiler) schedule(spec *ruleSpec) {
	zone := ""
	if c.literal(spec.TimeZone, "timeZone") {
		switch _, err := expression.ParseCron("* * * * *", spec.TimeZone.raw); {
		case err != nil:
			c.errorf(spec.TimeZone.at, "timeZone: %v", err)
		case !spec.yaml.has("schedule"):
			c.errorf(spec.yaml.keyAt("timeZone"), "timeZone is the zone of schedule, and there is none").suggest("between() takes its zone as a third argument")
		default:
			zone = spec.TimeZone.raw
		}
	}
	if c.literal(spec.Schedule, "schedule") {
		var err error
		if c.rule.Schedule, err = expression.ParseCron(spec.Schedule.raw, zone); err != nil {
			c.errorf(spec.Schedule.at, "schedule: %v", err)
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
	if shares, ok := spec.Shares.plain().(int64); ok {
		if shares < 1 || shares > maxShares {
			c.errorf(spec.Shares.at, "shares must be between 1 and %d", maxShares)
		}
		flow.Shares = int(shares)
	}
	if spec.Rate == nil {
		return
	}
	if parts := ratePattern.FindStringSubmatch(spec.Rate.raw); parts != nil {
		// A part that does not parse stays zero, which is refused below.
		flow.Rate, _ = strconv.Atoi(parts[1])
		flow.Per, _ = expression.ParseDuration(cmp.Or(parts[2], "1") + parts[3])
	}
	if flow.Rate <= 0 || flow.Per <= 0 {
		c.errorf(spec.Rate.at, "rate must be a count above zero for each duration, not %q", spec.Rate.raw).suggest("write it as in 10/m or 3/30s")
	}
}
