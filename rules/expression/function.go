package expression

import (
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
)

// Function is all that is known of one function: how it runs, what it reads, and its page in the manual.
type Function struct {
	Name, Group, Doc string
	// Example is an expression, and Result is its value as JSON.
	Example, Result string

	parameters []parameter
	gives      kind
	call       implementation
	// loop is set if the second argument is evaluated for each element of the first.
	loop *loop
	// supplied gives the first arguments, which the user does not write.
	supplied func(*lowering, ast.Node) []*node
	// holds is how the result is made of the first argument, if it is.
	holds holding
	// compares is set if it is false unless a field that it reads has changed, and conceals if it gives a secret.
	compares, conceals bool
}

// Functions is every function, in the order of the manual.
var Functions = slices.Concat(
	group("Objects", objectFunctions),
	group("Changes", changeFunctions),
	group("Time", timeFunctions),
	group("Loops", loopFunctions),
	group("Lists", listFunctions),
	group("Maps", mapFunctions),
	group("Text", textFunctions),
	group("Patterns", patternFunctions),
	group("Numbers", numberFunctions),
	group("Encoding", encodingFunctions),
)

// functionNamed returns nil for a name that no function has.
func functionNamed(name string) *Function {
	if i := slices.IndexFunc(Functions, func(f *Function) bool { return f.Name == name }); i >= 0 {
		return Functions[i]
	}
	return nil
}

func group(name string, functions []*Function) []*Function {
	for _, f := range functions {
		f.Group = name
	}
	return functions
}

// parameter is one argument of a function. Its name ends in ? if it is optional and in ... if it repeats, and is
// empty if the user does not write it.
type parameter struct {
	name    string
	accepts *valueType
	flow    flow
}

// parameter returns the parameter that takes argument i.
func (f *Function) parameter(i int) *parameter { return &f.parameters[min(i, len(f.parameters)-1)] }

func (f *Function) written() []string {
	var names []string
	for _, p := range f.parameters {
		if p.name != "" {
			names = append(names, p.name)
		}
	}
	return names
}

// Signature shows how the function is called.
func (f *Function) Signature() string { return f.Name + "(" + strings.Join(f.written(), ", ") + ")" }

func (f *Function) takes(count int) bool {
	names := f.written()
	if count < len(names) {
		return strings.HasSuffix(names[count], "?")
	}
	return count == len(names) || len(names) > 0 && strings.HasSuffix(names[len(names)-1], "...")
}

// implementation computes a function. It must not keep the slice of arguments, nor show a value in an error.
type implementation func(m *machine, a arguments) (any, error)

// arguments have been converted to the types that the parameters accept.
type arguments []any

func (a arguments) text(i int) string            { return a[i].(string) }
func (a arguments) integer(i int) int64          { return a[i].(int64) }
func (a arguments) list(i int) []any             { return a[i].([]any) }
func (a arguments) entries(i int) map[string]any { return a[i].(map[string]any) }

// optional returns argument i, or the fallback if it is left out.
func optional[T any](a arguments, i int, fallback T) T {
	if i < len(a) {
		return a[i].(T)
	}
	return fallback
}
