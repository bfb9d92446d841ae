// Package expression compiles and evaluates the expressions of a rule, and works out which fields they read.
//
// An expression goes through four stages:
//
//  1. Parsing (parse.go). The expr library turns the source into its own syntax tree.
//  2. Lowering (lower.go, names.go, call.go). That tree is checked against a Scope and reduced to the few kinds of
//     node in node.go. The static analyses (reads.go, references.go) work on these nodes.
//  3. Emitting (emit.go). The nodes become an expr program in which every operator and function is implemented here.
//  4. Evaluation (machine.go). expr's virtual machine runs the program, within the cost limit of budget.go.
//
// Each function is one entry in a table, such as that of lists.go, which also holds its documentation. function.go
// describes the fields of an entry.
//
// Values are those of package jsonvalue. They are never modified, so a result can share memory with cached objects.
package expression

import (
	"fmt"
	"strings"

	"github.com/expr-lang/expr/vm"
)

// Scope declares the names that an expression may use. Any other name is a compile error.
type Scope struct {
	// Variables lists the top-level variables, such as object and item.
	Variables []string
	// Members maps each of related, vars and actions to the names that the rule declares under it.
	Members map[string][]string
	// Symbols holds the names of libraries and of arguments. One takes the place of an entry of Members.
	Symbols map[string]Symbol
	// Instance tells apart the timers of sustained() in expressions that have the same source and another meaning.
	Instance string
	// Refused maps each function or variable that is not allowed here to the error message for using it.
	Refused map[string]string
	// IsList reports whether a root is always a list or nil. It is optional. With it, Reads can tell that len and indexing
	// need only the length of a value, where a map would need all of its keys.
	IsList func(Root) bool
}

// Root is an input of an expression: a variable such as object, or a member such as related.pods.
type Root struct{ Variable, Member string }

// String returns the root as it is written in an expression.
func (r Root) String() string {
	if r.Member == "" {
		return r.Variable
	}
	return r.Variable + "." + r.Member
}

// Error is a compile error, with its position and an optional hint on how to fix it.
type Error struct {
	// Offset is the position of the error in the source, in bytes.
	Offset              int
	Message, Suggestion string
}

func (e *Error) Error() string {
	if e.Suggestion == "" {
		return e.Message
	}
	return e.Message + "; " + e.Suggestion
}

// Expression is a compiled expression. Its methods are safe for concurrent use, except MarkSecret and HideValues.
type Expression struct {
	source string
	tree   *node
	// program is nil for a constant and for a plain field path, which are evaluated without the virtual machine.
	program *vm.Program
	isList  func(Root) bool
	calls   []Call
	callees []*Callee
	// secret is set by MarkSecret. hidden is set by MarkSecret and HideValues.
	secret, hidden bool
	// secretKeys is set by MarkSecret if the keys of the result may come from the Secret too.
	secretKeys bool
}

// Compile parses source and checks it against the scope. The source may be wrapped in ${}, which changes nothing. Any
// error is an *Error.
func Compile(source string, scope *Scope) (*Expression, error) {
	l := newLowering(source, scope)
	tree, err := l.parse()
	if err != nil {
		return nil, err
	}
	e := &Expression{
		source: strings.TrimSpace(l.source), tree: tree, isList: scope.IsList, calls: l.calls, callees: l.callees,
	}
	if tree.op != opConstant && tree.base().op != opRoot {
		if e.program, err = emit(tree, false); err != nil {
			return nil, &Error{Message: err.Error()}
		}
	}
	return e, nil
}

// String returns the source, without any ${} around it.
func (e *Expression) String() string { return e.source }

// IsPath reports whether the expression is a plain field path such as object.spec.replicas. Such an expression has no
// branches, so it always reads its root.
func (e *Expression) IsPath() bool { return e.program == nil && e.tree.op != opConstant }

// MarkSecret declares that the result may contain data from a Secret. Eval then reports every string in the result to
// Env.MarkSecret, and Explain omits all values. Call it before the expression is shared between goroutines.
func (e *Expression) MarkSecret() {
	e.secret, e.hidden = true, true
	e.secretKeys = e.tree.makesKeys()
}

// HideValues makes Explain omit all values. Call it before the expression is shared between goroutines.
func (e *Expression) HideValues() { e.hidden = true }

// IsSecret reports whether MarkSecret was called.
func (e *Expression) IsSecret() bool { return e.secret }

// Eval evaluates the expression. The result may share memory with the inputs, so the caller must not modify it. An
// error from the Env is returned unchanged. Other errors never include a value, because it may come from a Secret.
func (e *Expression) Eval(env Env) (any, error) {
	v, err := e.evaluate(env)
	if err == nil && e.secret {
		markSecrets(env, v, e.secretKeys)
	}
	return v, err
}

func (e *Expression) evaluate(env Env) (any, error) {
	switch {
	case e.program != nil:
		return run(e.program, e.tree, env, nil)
	case e.tree.op == opConstant:
		return e.tree.value, nil
	}
	v, err := e.tree.read(env)
	// A var can contain other vars many times over, so it can be far larger than the objects it was computed from.
	if _, inCall := env.(*callEnv); err == nil && !inCall && e.tree.base().root.Variable == "vars" {
		err = e.tree.wrapError(checkSize(v))
	}
	if err != nil {
		return nil, err
	}
	return v, nil
}

// Bool evaluates a condition. Nil is false, and any other value that is not a boolean is an error.
func (e *Expression) Bool(env Env) (bool, error) {
	v, err := e.Eval(env)
	if err != nil {
		return false, err
	}
	holds, err := truth(v)
	if err != nil {
		return false, fmt.Errorf("%s %w", e.tree, err)
	}
	return holds, nil
}

// End takes the text that follows a ${ and returns the index of the matching }, or -1 if there is none. It skips braces
// that are nested or inside string literals.
func End(text string) int {
	depth := 0
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			} else if c == '\\' && quote != '`' {
				i++
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '{':
			depth++
		case c == '}':
			if depth == 0 {
				return i
			}
			depth--
		}
	}
	return -1
}
