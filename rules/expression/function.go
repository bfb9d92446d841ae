package expression

import (
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
)

// Function is the table entry for one function. It declares how the function is evaluated and which fields it reads,
// and it is the source of the function's row in docs/reference/functions.md.
type Function struct {
	Name string
	// Group is the section of docs/reference/functions.md, and Doc describes the result in Markdown.
	Group, Doc string
	// Example is an expression, and Result is its value as JSON. A test checks that they agree.
	Example, Result string

	parameters []parameter
	// returns is the static type of the result. It is left out if that depends on the arguments.
	returns kind
	call    implementation
	// loop is set if the second argument is evaluated for each element of the first.
	loop *loop
	// implicitArgs builds the leading arguments that the user does not write, such as old and object for changed().
	implicitArgs func(*lowering, ast.Node) []*node
	// resultFrom lets References follow a path through the call, so that lint can check first(list).name.
	resultFrom resultSource
	// detectsChange is set if the result is false unless a field that it reads differs between old and object.
	detectsChange bool
	// returnsSecret is set if Explain must never show the result.
	returnsSecret bool
	// makesKeys is set if text from the arguments can become the keys of a map in the result.
	makesKeys bool
}

// Functions lists every function, in the order of docs/reference/functions.md.
var Functions = slices.Concat(
	group("Objects", objectFunctions),
	group("Changes", changeFunctions),
	group("Time", timeFunctions),
	group("Loops", loopFunctions),
	group("Lists", listFunctions),
	group("Maps", mapFunctions),
	group("Text", slices.Concat(textFunctions, formatFunctions)),
	group("Patterns", patternFunctions),
	group("Numbers", numberFunctions),
	group("Encoding", encodingFunctions),
	group("Digests and certificates", slices.Concat(digestFunctions, certificateFunctions)),
	group("Versions, images and URLs", slices.Concat(versionFunctions, addressFunctions)),
	group("Networks", networkFunctions),
)

// functionNamed returns the function with that name, or nil.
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

// parameter declares one parameter of a function.
type parameter struct {
	// name ends in ? if the parameter is optional and in ... if it is variadic. It is empty for an implicit argument and
	// for the operand of an operator.
	name    string
	accepts *argType
	// flow declares which fields of the argument the function uses. Field projection relies on it: the cache drops a
	// field that no flow reads.
	flow flow
	// literal is set if the argument must be written out, and not computed.
	literal bool
}

// parameter returns the parameter for argument i. The last parameter applies to all further arguments.
func (f *Function) parameter(i int) *parameter { return &f.parameters[min(i, len(f.parameters)-1)] }

// parameterNames returns the names of the parameters that the user writes.
func (f *Function) parameterNames() []string {
	var names []string
	for _, p := range f.parameters {
		if p.name != "" {
			names = append(names, p.name)
		}
	}
	return names
}

// Signature returns the name and the parameters, as in "trim(text, characters?)".
func (f *Function) Signature() string {
	return f.Name + "(" + strings.Join(f.parameterNames(), ", ") + ")"
}

func (f *Function) acceptsCount(count int) bool {
	names := f.parameterNames()
	if count < len(names) {
		return strings.HasSuffix(names[count], "?")
	}
	return count == len(names) || len(names) > 0 && strings.HasSuffix(names[len(names)-1], "...")
}

// implementation computes the result of a function. It must not retain the slice of arguments, which is part of the
// machine's stack, and its errors must not include a value, which may come from a Secret.
type implementation func(m *machine, a arguments) (any, error)

// arguments holds the arguments of a call, already converted by the argType of each parameter.
type arguments []any

func (a arguments) text(i int) string            { return a[i].(string) }
func (a arguments) integer(i int) int64          { return a[i].(int64) }
func (a arguments) list(i int) []any             { return a[i].([]any) }
func (a arguments) entries(i int) map[string]any { return a[i].(map[string]any) }

// optional returns argument i, or the fallback if the call omits it.
func optional[T any](a arguments, i int, fallback T) T {
	if i < len(a) {
		return a[i].(T)
	}
	return fallback
}
