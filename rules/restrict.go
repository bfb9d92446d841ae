package rules

import "windvane.dev/windvane/rules/expression"

// restriction keeps a function, or actions, out of a place. It holds through vars and look-ups.
type restriction struct {
	what, reason, suggestion string
}

const (
	useElapsed = "use elapsed(time, duration), with a time that the object holds"
	// conditionalGet stands for reading what a GET with a when has saved.
	conditionalGet = "a GET that has a when"
)

var (
	actionsInMatch = restriction{
		varActions, "match cannot read actions, because it decides whether they run", "use an action's when",
	}
	actionsInLookup = restriction{
		varActions, "a look-up cannot read actions, because it is fixed for a pass", "find the children with ownedBy: object, or by name",
	}
	nowInCondition = restriction{
		"now", "now() schedules no pass, so match and when would not notice when time is up", "use elapsed(time, duration)",
	}
	sustainedInMatch = restriction{
		"sustained", "sustained() begins again after a restart, so the object would stop matching", useElapsed,
	}
	sustainedForChild = restriction{
		"sustained", "sustained() begins again after a restart, so the child would be deleted", useElapsed,
	}
	sustainedForRevert = restriction{
		"sustained", "sustained() begins again after a restart, so the patch would be reverted", useElapsed,
	}
	conditionalGetDecides = restriction{
		conditionalGet, "what a GET saved is nil after a restart for as long as its when is false, so what it decides would be taken back",
		"put a wait before the GET in place of its when",
	}
	sustainedInTrigger = restriction{
		"sustained", "sustained() counts passes, and a trigger judges single events", "use it in an action's when",
	}
	randomOutsideCreate = restriction{
		"random", "random() gives another value in each pass, so only the manifest of a create may use it",
		"create a Secret that holds it, and read that as actions.NAME",
	}
	randomInIdentity = restriction{
		"random", "random() in a child's kind, namespace or name would make a new child in each pass", "use dnsName() or hash()",
	}
)

// checkRestrictions refuses what a place may not use, and learns which vars read actions.
func (c *compiler) checkRestrictions() {
	for _, root := range c.order {
		d := c.definitions[root]
		d.uses = map[string]bool{}
		for _, s := range d.sites() {
			for _, u := range c.usesOf(s) {
				d.uses[u.what] = true
			}
		}
		if root.Variable == varVars {
			c.rule.Vars[root.Member].Fresh = d.uses[varActions]
		} else {
			// A look-up refuses these itself, so its readers need not.
			delete(d.uses, varActions)
			delete(d.uses, randomOutsideCreate.what)
		}
	}
	for _, f := range c.formulas {
		for _, s := range f.sites {
			c.checkSite(s)
		}
	}
}

// use is a function that an expression calls, or its reading of actions.
type use struct {
	what string
	// offset is that of a call. Otherwise root is the action that it reads, or the var or look-up that does.
	offset int
	root   expression.Root
}

func (c *compiler) usesOf(s *site) []use {
	var uses []use
	for _, call := range s.Expression.Calls() {
		uses = append(uses, use{what: call.Name, offset: call.Offset})
	}
	for _, root := range s.mentions {
		if root.Variable == varActions {
			uses = append(uses, use{what: varActions, root: root})
			if action := c.rule.Named[root.Member]; action != nil && action.When != nil && action.HTTP.IsRead() {
				uses = append(uses, use{what: conditionalGet, root: root})
			}
		} else if d := c.definitions[root]; d != nil {
			for what := range d.uses {
				uses = append(uses, use{what: what, root: root})
			}
		}
	}
	return uses
}

func (c *compiler) checkSite(s *site) {
	uses := c.usesOf(s)
	for _, r := range s.restrictions {
		for _, u := range uses {
			switch {
			case u.what != r.what, c.full():
			case u.root == expression.Root{}:
				c.errorf(s.yaml.within(s.Offset+u.offset), "%s", r.reason).suggest(r.suggestion)
			case u.root.Variable == varActions:
				c.errorf(s.mention(u.root), "%s", r.reason).suggest(r.suggestion)
			default:
				c.errorf(s.mention(u.root), "%s uses %s: %s", u.root.String(), r.what, r.reason).suggest(r.suggestion)
			}
		}
	}
	for _, root := range s.mentions {
		if action := c.rule.Named[root.Member]; root.Variable == varActions && action != nil {
			c.checkHasValue(action, s, root)
		}
	}
}

// checkHasValue refuses to read an action that is nil whatever happens.
func (c *compiler) checkHasValue(action *Action, s *site, root expression.Root) {
	switch {
	case action.Child != nil, action.Verb == "", c.full():
	case action.HTTP == nil:
		c.errorf(s.mention(root), "%s is always nil: a %s has no value", root.String(), action.Verb).
			suggest("only apply, create, and http with save have one")
	case !c.steps[action].saves:
		c.errorf(s.mention(root), "%s is always nil: it saves nothing", root.String()).suggest("give it a save, as in save: response.json")
	}
}
