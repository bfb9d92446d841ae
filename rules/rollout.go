package rules

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/labelselector"
	"windvane.dev/windvane/rules/schedule"
	"windvane.dev/windvane/rules/yamlnode"
)

const (
	// MaxRolloutSteps is the most steps that a rollout may list.
	MaxRolloutSteps          = 50
	defaultRolloutTimeout    = 10 * time.Minute
	defaultMaxUnreadyPercent = 10
)

// Rollout says how a new revision of a rule reaches its objects.
type Rollout struct {
	// Steps does not include the last step, which takes all the objects that are left.
	Steps []RolloutStep
	// StepsHash changes with the steps.
	StepsHash string
	// Healthy is nil for the default, which is a pass that succeeds and ready() of each child that changed.
	Healthy *expression.Expression
	// Ready is the expression ready(item).
	Ready *expression.Expression
	// PatchesObject is true if an action may patch the watched object, whose readiness then counts like a child's.
	PatchesObject  bool
	Timeout        time.Duration
	AbortOnFailure bool
	// Exactly one of maxUnready and maxUnreadyPercent is set.
	maxUnready, maxUnreadyPercent int
}

// RolloutStep takes a share of the objects that a selector selects, and may then pause.
type RolloutStep struct {
	// Selector is nil for all objects.
	Selector labels.Selector
	// Percent is how many of the selected objects have moved when the step is done. Earlier steps count towards it.
	Percent int
	// Pause is how long to wait after the step. With Manual, the wait lasts until someone promotes the rollout.
	Pause  time.Duration
	Manual bool
}

// Selects reports whether an object with these labels belongs to the step.
func (s RolloutStep) Selects(of labels.Labels) bool {
	return s.Selector == nil || s.Selector.Matches(of)
}

// Quota returns how many of the selected objects must have moved when the step is done. It rounds up.
func (s RolloutStep) Quota(selected int) int { return (selected*s.Percent + 99) / 100 }

// AllSteps returns the steps, with the last one that takes the rest.
func (r *Rollout) AllSteps() []RolloutStep {
	return append(slices.Clip(r.Steps), RolloutStep{Percent: 100})
}

// MaxUnready returns how many moved objects may be unhealthy at once, in a rule with this many objects.
func (r *Rollout) MaxUnready(objects int) int {
	return max(1, r.maxUnready, objects*r.maxUnreadyPercent/100)
}

// NeedsRollout reports whether this revision must replace another one in steps. That one may be nil.
func (r *Rule) NeedsRollout(stable *Rule) bool {
	return r.Rollout != nil && stable != nil && r.Staged != stable.Staged
}

// WithSettingsOf returns the rule with the name, and with those settings of another revision that apply to all objects
// at once. Everything else, its revision too, stays the same.
func (r *Rule) WithSettingsOf(other *Rule) *Rule {
	if r == other {
		return r
	}
	merged := *r
	merged.Name, merged.Formerly = other.Name, other.Formerly
	merged.Suspend, merged.Flow, merged.DeleteLimit = other.Suspend, other.Flow, other.DeleteLimit
	merged.Definition = other.Definition
	return &merged
}

// stagedPart returns a spec without the keys that apply to all objects at once.
func stagedPart(spec any) any {
	sections, _ := spec.(map[string]any)
	staged := maps.Clone(sections)
	for _, key := range []string{"suspend", "flow", "deleteLimit", "rollout", "define", "formerly"} {
		delete(staged, key)
	}
	return staged
}

type rolloutSpec struct {
	yamlnode.Origin
	Steps      []*rolloutStepSpec `json:"steps"`
	MaxUnready *yamlnode.Node     `json:"maxUnready" is:"integer,string"`
	Healthy    *yamlnode.Node     `json:"healthy" is:"string,boolean"`
	Timeout    *yamlnode.Node     `json:"timeout" is:"string,number"`
	OnFailure  *yamlnode.Node     `json:"onFailure" is:"string" enum:"halt,abort"`
}

// Docs implements yamlnode.Documented.
func (*rolloutSpec) Docs() map[string]string {
	return map[string]string{
		"steps":      "Which objects move first. After the last step, the rest move.",
		"maxUnready": "How many moved objects may be unhealthy at once: a number, or a percentage. Default: 10%.",
		"healthy":    "Expression over a moved object. Default: result.ok, and ready() of each child that changed.",
		"timeout":    "A moved object that is unhealthy for this long stops the rollout. Default: 10m.",
		"onFailure":  "halt leaves the moved objects as they are, and abort moves them back. Default: halt.",
	}
}

type rolloutStepSpec struct {
	yamlnode.Origin
	Selector *yamlnode.Node `json:"selector" is:"string,object"`
	Percent  *yamlnode.Node `json:"percent" is:"integer"`
	Pause    *yamlnode.Node `json:"pause" is:"string,number"`
}

// Docs implements yamlnode.Documented.
func (*rolloutStepSpec) Docs() map[string]string {
	return map[string]string{
		"selector": "The objects with these labels.",
		"percent":  "Move objects until this share of them, or of the selected ones, has moved.",
		"pause":    "Wait after the step: a duration, or manual to wait for windvane rollout promote.",
	}
}

func (c *compiler) rollout(spec *rolloutSpec) {
	if spec == nil {
		return
	}
	in := inPass("rollout", "healthy").with(varResult).refusing(nowInHealthy)
	rollout := &Rollout{
		StepsHash:      revision(spec.YAML.Get("steps").Plain()),
		Healthy:        c.formulas.expression(spec.Healthy, in).expression,
		Ready:          itemExpression("ready(item)"),
		Timeout:        cmp.Or(c.ParseDuration(spec.Timeout, "timeout"), defaultRolloutTimeout),
		AbortOnFailure: spec.OnFailure.Str() == "abort",
	}
	rollout.maxUnready, rollout.maxUnreadyPercent = c.maxUnready(spec.MaxUnready)
	if len(spec.Steps) > MaxRolloutSteps {
		c.Errorf(spec.YAML.KeyAt("steps"), "a rollout may have at most %d steps, and this one has %d",
			MaxRolloutSteps, len(spec.Steps))
		return
	}
	for _, step := range spec.Steps {
		rollout.Steps = append(rollout.Steps, c.rolloutStep(step))
	}
	c.rule.Rollout = rollout
}

var maxUnreadyPattern = regexp.MustCompile(`^([1-9][0-9]{0,8}) *(%?)$`)

func (c *compiler) maxUnready(n *yamlnode.Node) (count, percent int) {
	if !c.Literal(n, "maxUnready") {
		return 0, defaultMaxUnreadyPercent
	}
	if parts := maxUnreadyPattern.FindStringSubmatch(n.Raw); parts != nil {
		number, _ := strconv.Atoi(parts[1]) // The pattern admits only numbers that fit.
		if parts[2] == "" {
			return number, 0
		} else if number <= 100 {
			return 0, number
		}
	}
	c.Errorf(n.At, "maxUnready is %s, and must be a whole number from 1, or a percentage from 1%% to 100%%", n.Raw)
	return 0, 0
}

func (c *compiler) rolloutStep(spec *rolloutStepSpec) RolloutStep {
	step := RolloutStep{Percent: 100}
	if spec.YAML.Lacks("selector") && spec.YAML.Lacks("percent") {
		step.Percent = 0 // A step that is only a pause takes no object.
		if spec.YAML.Lacks("pause") {
			c.Errorf(spec.YAML.At, "a step needs a selector, a percent or a pause")
		}
	}
	if c.Literal(spec.Selector, "a step's selector") {
		var err error
		if step.Selector, err = labelselector.Parse(spec.Selector.Value); errors.Is(err, labelselector.ErrEmpty) {
			c.Errorf(spec.Selector.At, "the selector is empty").Suggest("for all objects, write percent: 100")
		} else if err != nil {
			c.Errorf(spec.Selector.At, "selector: %v", err)
		}
	}
	if percent, ok := spec.Percent.Plain().(int64); ok {
		if percent < 0 || percent > 100 {
			c.Errorf(spec.Percent.At, "percent is %d, and must be between 0 and 100", percent)
		}
		step.Percent = int(percent)
	}
	if step.Manual = spec.Pause.Str() == "manual"; !step.Manual && c.Literal(spec.Pause, "pause") {
		var err error
		if step.Pause, err = schedule.ParseDuration(spec.Pause.Value); err != nil || step.Pause <= 0 {
			c.Errorf(spec.Pause.At, "pause is %q, and must be a duration such as 30m, or manual", spec.Pause.Raw)
		}
	}
	return step
}

// addRolloutReads adds the fields by which a rollout judges readiness to those that the rule's expressions read.
func (g *graph) addRolloutReads() {
	rollout := g.rule.Rollout
	if rollout == nil {
		return
	}
	readiness := itemReads(rollout.Ready)
	for _, action := range g.rule.Actions {
		if action.Child != nil {
			action.Child.Reads = fields.Union(action.Child.Reads, readiness)
		}
		if action.Patch != nil && slices.Contains(action.Reaches, objectRoot()) {
			rollout.PatchesObject = true
		}
	}
	if reads := &g.rule.Reads; rollout.PatchesObject {
		reads.Expressions = fields.Union(reads.Expressions, readiness)
		reads.Pass = fields.Union(reads.Pass, readiness)
		reads.Object = fields.Union(reads.Object, readiness)
	}
}
