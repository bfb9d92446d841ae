// Package expression compiles and runs the expressions of a rule, and tells which fields they read.
//
// The expr library parses the source. lower.go checks that tree and reduces it to a few kinds of node, on which the
// analyses in reads.go and references.go work. emit.go turns those back into a tree in which every operator and
// function is one of ours, and expr compiles and runs it.
//
// A value is nil, bool, int64, float64, string, []any or map[string]any, and is never changed once built.
package expression

import (
	"fmt"
	"strings"

	"github.com/expr-lang/expr/vm"
)

// Scope is the names that an expression may use.
type Scope struct {
	// Variables are the plain names, such as object and item.
	Variables []string
	// Members holds the names that exist under related, vars and actions.
	Members map[string][]string
	// Refused says why a function or variable cannot be used here.
	Refused map[string]string
	// IsList reports whether a root is always a list or nil, which narrows what len and indexes read of it.
	// It is optional, and only the analyses call it.
	IsList func(Root) bool
}

// Root is where a value comes from: a variable, or a member of related, vars or actions.
type Root struct{ Variable, Member string }

// String writes the root as an expression does.
func (r Root) String() string {
	if r.Member == "" {
		return r.Variable
	}
	return r.Variable + "." + r.Member
}

// Error is why an expression does not compile.
type Error struct {
	// Offset counts bytes into the source.
	Offset              int
	Message, Suggestion string
}

func (e *Error) Error() string {
	if e.Suggestion == "" {
		return e.Message
	}
	return e.Message + "; " + e.Suggestion
}

// Expression is a compiled expression. All its methods but MarkSecret and HideValues are safe for concurrent use.
type Expression struct {
	source string
	tree   *node
	// program is nil for a constant or a plain path, which need no VM.
	program        *vm.Program
	isList         func(Root) bool
	calls          []Call
	secret, hidden bool
}

// Compile checks source against the scope. Source wrapped in ${} means the same. Its error is an *Error.
func Compile(source string, scope *Scope) (*Expression, error) {
	if scope == nil {
		scope = &Scope{}
	}
	l := newLowering(source, scope)
	tree, err := l.parse()
	if err != nil {
		return nil, err
	}
	e := &Expression{source: strings.TrimSpace(l.source), tree: tree, isList: scope.IsList, calls: l.calls}
	if base := tree.base(); tree.op != opConstant && base.op != opRoot {
		if e.program, err = emit(tree, false); err != nil {
			return nil, &Error{Message: err.Error()}
		}
	}
	return e, nil
}

// String returns the source, without any ${} around it.
func (e *Expression) String() string { return e.source }

// IsPath reports whether the expression is only a root and its fields, and so always reads that root.
func (e *Expression) IsPath() bool { return e.program == nil && e.tree.op != opConstant }

// MarkSecret makes the expression pass the strings in its result to Env.MarkSecret, and hide the values of its Facts.
// Call it before the expression is shared.
func (e *Expression) MarkSecret() { e.secret, e.hidden = true, true }

// HideValues makes the expression hide the values of its Facts. Call it before the expression is shared.
func (e *Expression) HideValues() { e.hidden = true }

// IsSecret reports whether MarkSecret was called.
func (e *Expression) IsSecret() bool { return e.secret }

// Eval returns the value, which may share subtrees with the inputs. An error from the Env is returned as it is.
// No other error shows a value, because any value may be a Secret's.
func (e *Expression) Eval(env Env) (any, error) {
	v, err := e.evaluate(env)
	if err == nil && e.secret {
		conceal(env, v)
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
	// Vars can hold one another many times over, so their size is not bounded by the input's.
	if base := e.tree.base(); err == nil && base.root.Variable == "vars" {
		err = e.tree.explainError(checkSize(v))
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
	holds, err := Truth(v)
	if err != nil {
		return false, fmt.Errorf("%s %w", e.tree, err)
	}
	return holds, nil
}

// conceal reports every string in v. Of a whole Secret it reports only the data, so that its name stays readable.
func conceal(env Env, v any) {
	switch v := v.(type) {
	case string:
		if v != "" {
			env.MarkSecret(v)
		}
	case []any:
		for _, item := range v {
			conceal(env, item)
		}
	case map[string]any:
		whole := v["kind"] == "Secret" && v["apiVersion"] == "v1"
		for key, item := range v {
			if !whole || key == "data" || key == "stringData" {
				conceal(env, item)
			}
		}
	}
}

// End returns the index of the } that closes an expression, given the text after its ${. It is -1 if there is none.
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
