package expression

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"
)

// machine holds the state of one evaluation, and is passed to every function. Machines are pooled, so that evaluating a
// typical condition allocates nothing.
type machine struct {
	budget
	vm  vm.VM
	env Env
	// stack holds the arguments of the calls that are in progress.
	stack arguments
	// members caches the results of Env.Member, so that a loop fetches each member once.
	members []cachedMember
	// sawInvalidUTF8 is set once binary data has been decoded. Until then, results need no UTF-8 check.
	sawInvalidUTF8 bool
	// trace receives the value of each node when the program was emitted for Explain.
	trace map[*node]any
	// identities caches the results of elementIdentity for each list.
	identities map[listKey][]string
	// parseCache holds the results of expensive conversions. It is kept between evaluations, because a look-up's where
	// typically uses the same computed pattern or selector for every object.
	parseCache map[parseCacheKey]any
}

type cachedMember struct {
	root  Root
	value any
}

type parseCacheKey struct {
	accepts *argType
	text    string
}

const (
	// maxStepsToReuse keeps a machine whose stacks may have grown large from returning to the pool.
	maxStepsToReuse      = 100_000
	maxParseCacheEntries = 32
	// parseSteps is the fixed cost of an expensive operation, such as parsing a pattern.
	parseSteps = 50
)

var machines = sync.Pool{New: func() any { return &machine{vm: vm.VM{MemoryBudget: math.MaxInt}} }}

// run evaluates a program that was emitted from tree, and checks that the result is valid JSON of a bounded size.
func run(program *vm.Program, tree *node, env Env, trace map[*node]any) (any, error) {
	m := machines.Get().(*machine)
	defer m.release()
	m.env, m.trace = env, trace
	m.meter, _ = env.(Meter)
	if call, ok := env.(*callEnv); ok {
		defer m.shareBudget(call.caller)()
	}
	v, err := m.run(program, tree)
	v, refused := m.settle(v)
	if err = cmp.Or(err, refused); err != nil {
		return nil, err
	}
	return v, nil
}

func (m *machine) run(program *vm.Program, tree *node) (any, error) {
	v, err := m.vm.Run(program, m)
	if thrown, ok := errors.AsType[*file.Error](err); ok && thrown.Prev != nil {
		err = thrown.Prev
	}
	//nolint:errorlint // A wrapped limitError comes from a var that the expression reads, and names its own source.
	if _, overLimit := err.(limitError); overLimit {
		return nil, tree.wrapError(err)
	}
	if err != nil {
		return nil, err
	}
	// The result of an expression in a function's body is checked with that of the caller.
	if _, inCall := m.env.(*callEnv); !inCall {
		if err := checkSize(v); err != nil {
			return nil, tree.wrapError(err)
		}
	}
	if err := m.checkText(v); err != nil {
		return nil, tree.wrapError(err)
	}
	return v, nil
}

// release returns the machine to the pool, after dropping its references to objects so that those can be collected.
func (m *machine) release() {
	if m.steps > maxStepsToReuse {
		return
	}
	clear(m.members)
	clear(m.stack[:cap(m.stack)])
	clear(m.vm.Variables)
	*m = machine{vm: m.vm, stack: m.stack[:0], members: m.members[:0], parseCache: m.parseCache}
	machines.Put(m)
}

func (m *machine) push(v any) *machine {
	m.stack = append(m.stack, v)
	return m
}

// callWithStack calls f with the top count values of the stack, and pops them. It panics with any error from f, which
// expr's VM recovers and returns.
func (m *machine) callWithStack(f implementation, count int) any {
	below := len(m.stack) - count
	v, err := f(m, m.stack[below:])
	if err != nil {
		panic(err)
	}
	m.stack = m.stack[:below]
	return v
}

// read returns the value of a root.
func (m *machine) read(root Root) (any, error) {
	if root.Member == "" {
		return root.read(m.env)
	}
	for _, known := range m.members {
		if known.root == root {
			return known.value, nil
		}
	}
	v, err := root.read(m.env)
	m.members = append(m.members, cachedMember{root: root, value: v})
	return v, err
}

// call converts the arguments of a call node and runs its function. Arguments before the index from are already
// converted, and so are constants.
func (m *machine) call(n *node, from int, args arguments) (any, error) {
	for i := from; i < len(args); i++ {
		if n.args[i].op == opConstant {
			text, _ := args[i].(string)
			m.chargeRead(len(text))
			continue
		}
		var err error
		if args[i], err = m.convert(n, i, args[i]); err != nil {
			return nil, err
		}
	}
	v, err := n.function.call(m, args)
	if err != nil {
		return nil, n.wrapError(err)
	}
	if text, ok := v.(string); ok && n.kind == kindText {
		m.chargeWrite(len(text))
	}
	return v, nil
}

// convert converts v to the type of the parameter for argument i of a call node.
func (m *machine) convert(n *node, i int, v any) (any, error) {
	accepts := n.function.parameter(i).accepts
	text, isText := v.(string)
	key := parseCacheKey{accepts: accepts, text: text}
	cacheable := isText && accepts.expensive
	if accepts.expensive {
		m.charge(parseSteps + m.chargeWalk(v))
	} else if accepts != anyValue {
		m.chargeRead(len(text))
	}
	if cacheable && m.parseCache[key] != nil {
		return m.parseCache[key], nil
	}
	converted, err := accepts.convert(v)
	if err != nil {
		return nil, fmt.Errorf("%s: %s %w", n, n.args[i], redactError(err))
	}
	if cacheable {
		if m.parseCache == nil || len(m.parseCache) >= maxParseCacheEntries {
			m.parseCache = map[parseCacheKey]any{}
		}
		m.parseCache[key] = converted
	}
	return converted, nil
}

// bytesToText converts decoded bytes to a string, and records whether they are valid UTF-8 for checkText.
func (m *machine) bytesToText(data []byte) string {
	m.sawInvalidUTF8 = m.sawInvalidUTF8 || !utf8.Valid(data)
	return string(data)
}

// checkText rejects a value that contains invalid UTF-8, because JSON encoding would silently replace those bytes.
func (m *machine) checkText(v any) error {
	if m.sawInvalidUTF8 && !validText(v) {
		return errors.New("the value holds bytes that are not UTF-8 text; encode them with toBase64")
	}
	return nil
}

func validText(v any) bool {
	switch v := v.(type) {
	case string:
		return utf8.ValidString(v)
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !validText(item) })
	case map[string]any:
		for key, item := range v {
			if !utf8.ValidString(key) || !validText(item) {
				return false
			}
		}
	}
	return true
}
