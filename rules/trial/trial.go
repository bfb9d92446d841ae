// Package trial compiles standalone expressions, which are not part of a rule: those of the eval command and of rule
// tests.
package trial

import (
	"errors"
	"strings"

	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/lint"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/template"
)

// Subject is the context in which a standalone expression is compiled.
type Subject struct {
	// Values holds the variables that the user has supplied, such as object and old.
	Values expression.Values
	// Kind and Schema describe object and old. Schema is nil if it is not known.
	Kind   string
	Schema *openapi.Schema
	// Rule is optional. It makes that rule's vars, related, actions and libraries available. Compile replaces it with
	// a copy that has what the expression uses of those libraries.
	Rule *rules.Rule
}

// Compile compiles a bare expression or a string that contains ${} expressions, and checks the fields that it reads
// against the schema.
func (s *Subject) Compile(source string) (compiled *template.Template, errs []*rules.Error) {
	note := func(offset int, message, suggestion string) {
		errs = append(errs, errorAt(source, offset, message, suggestion))
	}
	scope := s.scope()
	// Try it as a bare expression first, because one may contain ${ inside a string literal.
	e, err := expression.Compile(source, scope)
	if err == nil {
		compiled = template.FromExpression(e)
	} else if problem, ok := errors.AsType[*expression.Error](err); ok && !strings.Contains(source, "${") {
		note(problem.Offset, problem.Message, problem.Suggestion)
	} else {
		var problems []*template.Error
		compiled, problems = template.Compile(source, scope, template.Options{})
		for _, problem := range problems {
			note(problem.Offset, problem.Message, problem.Suggestion)
		}
	}
	for site, e := range compiled.Expressions() {
		for _, problem := range lint.Expression(e, s.Kind, s.Schema) {
			note(site.Offset+problem.Offset, problem.Message, problem.Suggestion)
		}
	}
	return compiled, errs
}

func (s *Subject) scope() *expression.Scope {
	scope := &expression.Scope{Refused: map[string]string{
		"object": "there is no object: name one as KIND/NAME, or with --file",
		"old":    "there is no old: name its file with --old",
	}}
	for variable := range s.Values {
		scope.Variables = append(scope.Variables, variable)
		delete(scope.Refused, variable)
	}
	if s.Rule == nil {
		for _, section := range []string{"vars", "related", "actions"} {
			scope.Refused[section] = section + " belongs to a rule: name one with --rule or --rules"
		}
		return scope
	}
	var ofRule *expression.Scope
	s.Rule, ofRule = s.Rule.WithScope()
	scope.Members, scope.Symbols = ofRule.Members, ofRule.Symbols
	return scope
}

// errorAt builds an error with the line and column of a byte offset in source.
func errorAt(source string, offset int, message, suggestion string) *rules.Error {
	before := source[:min(offset, len(source))]
	start := strings.LastIndexByte(before, '\n') + 1
	line, _, _ := strings.Cut(source[start:], "\n")
	position := rules.Position{
		File:   "<expression>",
		Line:   strings.Count(before, "\n") + 1,
		Column: len([]rune(before[start:])) + 1,
	}
	return &rules.Error{Position: position, Message: message, Suggestion: suggestion, LineText: line}
}
