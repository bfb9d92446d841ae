package rules

import (
	"slices"
	"strings"

	"windvane.dev/windvane/rules/expression"
)

// restriction forbids the use of a function, or of actions, in some expressions. It also applies to use through vars
// and look-ups.
type restriction struct {
	what, reason, suggestion string
}

const (
	useElapsed = "use elapsed(time, duration), with a time that the object holds"
	// conditionalGet is the restriction key for reading the saved result of a GET action that has a when.
	conditionalGet = "a GET that has a when"
)

var (
	actionsInMatch = restriction{
		what:       varActions,
		reason:     "match cannot read actions, because it decides whether they run",
		suggestion: "use an action's when",
	}
	actionsInLookup = restriction{
		what:       varActions,
		reason:     "a look-up cannot read actions, because it is fixed for a pass",
		suggestion: "find the children with ownedBy: object, or by name",
	}
	nowInCondition = restriction{
		what:       "now",
		reason:     "now() schedules no pass, so match and when would not notice when time is up",
		suggestion: "use elapsed(time, duration)",
	}
	nowInHealthy = restriction{
		what:       "now",
		reason:     "now() schedules no pass, so healthy would not notice when time is up",
		suggestion: "use elapsed(time, duration) or sustained(condition, duration)",
	}
	sustainedInMatch = restriction{
		what:       "sustained",
		reason:     "sustained() begins again after a restart, so the object would stop matching",
		suggestion: useElapsed,
	}
	sustainedForChild = restriction{
		what:       "sustained",
		reason:     "sustained() begins again after a restart, so the child would be deleted",
		suggestion: useElapsed,
	}
	sustainedForRevert = restriction{
		what:       "sustained",
		reason:     "sustained() begins again after a restart, so the patch would be reverted",
		suggestion: useElapsed,
	}
	conditionalGetDecides = restriction{
		what: conditionalGet,
		reason: "what a GET saved is nil after a restart for as long as its when is false, " +
			"so what it decides would be taken back",
		suggestion: "put a wait before the GET in place of its when",
	}
	sustainedInTrigger = restriction{
		what:       "sustained",
		reason:     "sustained() counts passes, and a trigger judges single events",
		suggestion: "use it in an action's when",
	}
	randomOutsideCreate = restriction{
		what:       "random",
		reason:     "random() returns another value in each pass, so only the manifest of a create may use it",
		suggestion: "create a Secret that holds it, and read that as actions.NAME",
	}
	randomInIdentity = restriction{
		what:       "random",
		reason:     "random() in a child's kind, namespace or name would make a new child in each pass",
		suggestion: "use dnsName() or hash()",
	}
)

// bcryptFunction is restricted wherever random() is, because its salt is random.
const bcryptFunction = "bcrypt"

// forUse returns the restriction as it applies to a use.
func (r restriction) forUse(u use) restriction {
	if u.what == bcryptFunction && r.what == randomOutsideCreate.what {
		r.what, r.reason = u.what, strings.Replace(r.reason, r.what, u.what, 1)
	}
	return r
}

// restrictionChecker enforces the restrictions of every expression in a rule.
type restrictionChecker struct {
	*graph
	// uses holds, for each var and look-up, the functions and other restricted things that it uses, directly or not.
	uses map[expression.Root]map[string]bool
}

// check reports every expression that uses something forbidden at its location.
func (c *restrictionChecker) check() {
	for _, root := range c.order {
		uses := map[string]bool{}
		c.uses[root] = uses
		for _, s := range c.definitions[root].sites() {
			for _, u := range c.usesOf(s) {
				uses[u.what] = true
			}
		}
		if root.Variable == varRelated {
			// These are already reported in the look-up itself, so they are not reported again where it is read.
			delete(uses, varActions)
			delete(uses, randomOutsideCreate.what)
			delete(uses, bcryptFunction)
		}
	}
	for _, f := range c.formulas {
		for _, s := range f.sites {
			c.checkSite(s)
			isRandom := func(u use) bool { return u.what == randomOutsideCreate.what }
			if s.Action != nil && s.Action.Child != nil && slices.ContainsFunc(c.usesOf(s), isRandom) {
				s.Action.Child.Random = true
			}
		}
	}
}

// use is one use of something that may be restricted: a function call, or a read of actions.
type use struct {
	what string
	// offset is the position of a direct call in the expression. For any other use, root is the action, var or look-up
	// through which it happens.
	offset int
	root   expression.Root
	// through is set if the call is in a function of a library.
	through *expression.Callee
}

func (c *restrictionChecker) usesOf(s *site) []use {
	var uses []use
	for _, call := range s.Expression.Calls() {
		uses = append(uses, use{what: call.Name, offset: call.Offset, through: call.Through})
	}
	for _, root := range s.mentions {
		if root.Variable == varActions {
			uses = append(uses, use{what: varActions, root: root}, use{what: root.String(), root: root})
			if action := c.rule.Named[root.Member]; action != nil && action.IsConditional() && action.HTTP.IsRead() {
				uses = append(uses, use{what: conditionalGet, root: root})
			}
		}
		for what := range c.uses[root] {
			uses = append(uses, use{what: what, root: root})
		}
	}
	return uses
}

func (c *restrictionChecker) checkSite(s *site) {
	uses := c.usesOf(s)
	if slices.Contains(s.restrictions, conditionalGetDecides) {
		c.markDeciding(uses)
	}
	for _, r := range s.restrictions {
		for _, u := range uses {
			switch r := r.forUse(u); {
			case u.what != r.what, c.Full():
			case u.through != nil:
				c.Errorf(s.yaml.Within(s.Offset+u.offset), "%s uses %s%s: %s", u.through.Name, r.what, c.origin(u), r.reason).
					Suggest(r.suggestion)
			case u.root == expression.Root{}:
				c.Errorf(s.yaml.Within(s.Offset+u.offset), "%s", r.reason).Suggest(r.suggestion)
			case u.root.Variable == varActions:
				c.Errorf(s.mention(u.root), "%s", r.reason).Suggest(r.suggestion)
			default:
				c.Errorf(s.mention(u.root), "%s uses %s%s: %s", spell(u.root), r.what, c.origin(u), r.reason).Suggest(r.suggestion)
			}
		}
	}
	for _, root := range s.mentions {
		if action := c.rule.Named[root.Member]; root.Variable == varActions && action != nil {
			c.checkHasValue(action, s, root)
		}
	}
}

// origin says where the call stands that a use leads to, if a library or an argument is on the way. Otherwise it is "".
func (c *restrictionChecker) origin(u use) string {
	indirect := false
	// The limit ends a cycle of vars, which is reported elsewhere.
	for range maxEntries {
		var sites []*site
		if u.through != nil {
			sites = c.linker.functions[u.through.Name].sites
		} else if d := c.definitions[u.root]; d != nil {
			sites = d.sites()
		}
		indirect = indirect || u.through != nil || isHidden(u.root)
		s, next := c.firstUse(sites, u.what)
		switch {
		case s == nil:
			return ""
		case next.through != nil || next.root != expression.Root{}:
			u = next
		case indirect:
			return ", at " + s.yaml.Within(s.Offset+next.offset).Position().String()
		default:
			return ""
		}
	}
	return ""
}

func (c *restrictionChecker) firstUse(sites []*site, what string) (*site, use) {
	for _, s := range sites {
		for _, u := range c.usesOf(s) {
			if u.what == what {
				return s, u
			}
		}
	}
	return nil, use{}
}

// markDeciding notes the requests whose saved values are among the uses of an expression that decides what exists.
func (c *restrictionChecker) markDeciding(uses []use) {
	for _, u := range uses {
		name, isResult := strings.CutPrefix(u.what, varActions+".")
		if action := c.rule.Named[name]; isResult && action != nil && action.HTTP != nil {
			action.HTTP.Decides = true
		}
	}
}

// checkHasValue reports a read of actions.NAME for an action that never has a result.
func (c *restrictionChecker) checkHasValue(action *Action, s *site, root expression.Root) {
	switch {
	case action.Child != nil, action.Verb == "", c.Full():
	case action.HTTP == nil:
		c.Errorf(s.mention(root), "%s is always nil: a %s has no value", root.String(), action.Verb).
			Suggest("only apply, create, and http with save have one")
	case !c.actions[action].saves:
		c.Errorf(s.mention(root), "%s is always nil: it saves nothing", root.String()).
			Suggest("give it a save, as in save: response.json")
	}
}
