package rules

import (
	"maps"
	"slices"

	"windvane.dev/windvane/rules/expression"
)

// scope returns the variables that a formula at the location may use, and an explanation for each one that it may not.
func (c *formulaCompiler) scope(in location) *expression.Scope {
	scope := &expression.Scope{
		Variables: in.variables,
		Members:   c.members,
		Symbols:   c.symbols(in),
		IsList:    c.rule.listsIn(in.loop),
		Refused: map[string]string{
			varOld:      "old exists only in a modified trigger or hook",
			varItem:     "item exists only in where, and in an action with forEach",
			varIndex:    "index exists only in an action with forEach",
			varResult:   "result exists only in status, conditions and rollout.healthy",
			varError:    "error exists only in the errored hook",
			varResponse: "response exists only in the save of an http action, and in its pages.next",
		},
	}
	for _, variable := range in.variables {
		delete(scope.Refused, variable)
	}
	if in.group != nil {
		scope.Instance = in.group.Name + ":"
	}
	if in.library != nil {
		hideCaller(scope, in)
	}
	if slices.Contains(in.variables, varResponse) {
		// As members, its fields are computed when they are read, and reading one can fail.
		members := map[string][]string{varResponse: ResponseFields()}
		maps.Copy(members, scope.Members)
		scope.Members = members
	}
	if in.trigger {
		scope.Members = nil
		for section := range c.members {
			scope.Refused[section] = "a trigger cannot read " + section + ": it sees only the object of its event"
		}
	}
	return scope
}

// symbols returns the libraries, arguments and groups that a formula at the location can name.
func (c *formulaCompiler) symbols(in location) map[string]expression.Symbol {
	symbols := map[string]expression.Symbol{}
	c.linker.addSymbols(symbols, in)
	maps.Copy(symbols, in.args)
	if in.group != nil || in.library == nil && len(c.groups) > 0 {
		symbols[varActions] = c.actionsSymbol(in)
	}
	return symbols
}

// hideCaller keeps the names of a rule from the text of a library, which means the same in every rule.
func hideCaller(scope *expression.Scope, in location) {
	scope.Members = nil
	for _, name := range []string{varOld, varItem, varIndex, varResult, varError, varRelated, varActions} {
		if _, isOwn := scope.Symbols[name]; !isOwn && !slices.Contains(in.variables, name) {
			scope.Refused[name] = "a library cannot read its caller's " + name + ": pass what it needs as an argument"
		}
	}
}

// actionsSymbol returns what actions stands for at a location. A name is looked for in the innermost group first. An
// action of a library sees no action outside its include.
func (c *formulaCompiler) actionsSymbol(in location) expression.Symbol {
	var visible []*group
	var names []string
	for g := in.group; g != nil; g = g.parent {
		visible = append(visible, g)
		names = append(names, g.names...)
		if g.library != nil {
			break
		}
	}
	if in.library == nil {
		names = append(names, c.members[varActions]...)
	}
	return expression.Symbol{Members: names, Member: func(name string) expression.Symbol {
		if i := slices.IndexFunc(visible, func(g *group) bool { return slices.Contains(g.names, name) }); i >= 0 {
			name = visible[i].qualify(name)
		}
		return c.resultSymbol(name, in)
	}}
}

// resultSymbol returns the symbol of the action or the group with a full name.
func (c *formulaCompiler) resultSymbol(name string, in location) expression.Symbol {
	symbol := expression.Symbol{Root: expression.Root{Variable: varActions, Member: name}}
	g := c.groups[name]
	if g == nil {
		return symbol
	}
	symbol.Members = g.names
	symbol.Member = func(member string) expression.Symbol { return c.resultSymbol(g.qualify(member), in) }
	switch {
	case !g.loops:
		symbol.Root = expression.Root{}
	case !slices.Contains(in.variables, varResult):
		symbol.Refused = "only status and conditions can read the items of the group " + name +
			": elsewhere, name one of its actions, as in actions." + name + ".NAME"
	}
	return symbol
}
