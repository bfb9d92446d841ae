package rules

import (
	"maps"
	"slices"
	"strings"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/validate"
)

// graph holds the compiled formulas of one rule and how they read each other. It is the input of the analyses.
type graph struct {
	*validate.Validator
	rule     *Rule
	formulas []*formula
	actions  map[*Action]*actionCompiler
	groups   map[string]*group
	linker   *linker
	// members holds the names under related, vars and actions, with those from libraries and groups.
	members map[string][]string
	// definitions holds the vars and look-ups, and order lists each after those that it reads.
	definitions map[expression.Root]*definition
	order       []expression.Root
	// statusWrites holds the fields of the watched object that status and conditions may set.
	statusWrites []write
}

// sortDefinitions sets order so that each var and look-up comes after those that it reads, and reports cycles.
func (g *graph) sortDefinitions() {
	done := map[expression.Root]bool{}
	var stack []string
	var visit func(root expression.Root)
	visit = func(root expression.Root) {
		done[root] = false
		stack = append(stack, spell(root))
		for _, s := range g.definitions[root].sites() {
			for _, read := range s.mentions {
				switch finished, begun := done[read]; {
				case g.definitions[read] == nil, finished, begun && g.Full():
				case begun:
					cycle := slices.Concat(stack[slices.Index(stack, spell(read)):], []string{spell(read)})
					g.Errorf(s.mention(read), "%s depends on itself: %s", spell(read), strings.Join(cycle, " -> "))
				default:
					visit(read)
				}
			}
		}
		stack = stack[:len(stack)-1]
		done[root] = true
		g.order = append(g.order, root)
		g.rule.lists[root] = root.Variable == varVars && g.rule.varTemplate(root.Member).IsList()
	}
	for _, section := range []string{varRelated, varVars} {
		for _, name := range g.members[section] {
			if root := (expression.Root{Variable: section, Member: name}); g.definitions[root] != nil && !done[root] {
				visit(root)
			}
		}
	}
}

// inRuleOrder sorts a set of action names into the order of Rule.AllActions.
func (g *graph) inRuleOrder(names map[string]bool) (ordered []string) {
	if len(names) == 0 {
		return nil
	}
	for _, action := range g.rule.AllActions() {
		if names[action.Name] {
			ordered = append(ordered, action.Name)
		}
	}
	return ordered
}

// sitesByAction groups the rule's expressions by their action. Those outside any action are under nil. The when and
// forEach of a group also count for each of its actions.
func (g *graph) sitesByAction() map[*Action][]*site {
	sites := map[*Action][]*site{}
	for _, f := range g.formulas {
		sites[f.action] = append(sites[f.action], f.sites...)
	}
	for action, compiled := range g.actions {
		if group := compiled.in.group; group != nil {
			sites[action] = append(sites[action], group.shaping...)
		}
	}
	return sites
}

// resolveActionReads records which actions' results are read by each action, by each var, and by the status.
func (g *graph) resolveActionReads() {
	through := map[expression.Root]map[string]bool{}
	readBy := func(sites []*site) map[string]bool {
		names := map[string]bool{}
		for _, s := range sites {
			for _, root := range s.mentions {
				for _, name := range g.actionsIn(root) {
					names[name] = true
				}
				maps.Copy(names, through[root])
			}
		}
		return names
	}
	for _, root := range g.order {
		through[root] = readBy(g.definitions[root].sites())
		if root.Variable == varVars {
			g.rule.Vars[root.Member].Fresh = len(through[root]) > 0
		}
	}
	sites := g.sitesByAction()
	for action, compiled := range g.actions {
		action.ReadsActions = g.inRuleOrder(readBy(sites[action]))
		action.Follows = len(readBy(compiled.shaping)) > 0
	}
	outsideStatus := func(s *site) bool { return s.Path[0] != "status" && s.Path[0] != "conditions" }
	g.rule.StatusReadsActions = g.inRuleOrder(readBy(slices.DeleteFunc(sites[nil], outsideStatus)))
}

// actionsIn names the actions whose results a root holds: one action, those of a group, or none.
func (g *graph) actionsIn(root expression.Root) (names []string) {
	if root.Variable != varActions {
		return nil
	}
	if g.groups[root.Member] == nil {
		return []string{root.Member}
	}
	for _, action := range g.groups[root.Member].Actions {
		names = append(names, action.Name)
	}
	return names
}

// spell returns a root as messages name it.
func spell(root expression.Root) string {
	if isHidden(root) {
		return root.Member
	}
	return root.String()
}

// SpellVar returns the name of an entry of Rule.Vars for a message. That of a library or a group is not under vars.
func SpellVar(name string) string { return spell(expression.Root{Variable: varVars, Member: name}) }

// isHidden reports whether a root is a var that the rule has from a library or a group.
func isHidden(root expression.Root) bool {
	return root.Variable == varVars && strings.Contains(root.Member, ".")
}
