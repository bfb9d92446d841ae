package expression

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"unicode/utf8"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"
)

// machine is the state of one evaluation.
type machine struct {
	vm    vm.VM
	env   Env
	steps int
	// stack holds the arguments of the calls that are under way.
	stack arguments
	// members holds what Env.Member gave, so that a loop asks once.
	members []member
	// binary is set once some text is not UTF-8.
	binary     bool
	trace      map[*node]any
	identities map[listKey][]string
	// parsed outlives the evaluation: a filter meets the same computed pattern for each of its items.
	parsed map[parsedKey]any
}

type member struct {
	root  Root
	value any
}

type parsedKey struct {
	accepts *valueType
	text    string
}

const (
	// A machine that ran more steps than this has grown too large to keep.
	maxStepsToReuse = 100_000
	maxParsed       = 32
	parseSteps      = 50
)

var machines = sync.Pool{New: func() any { return &machine{vm: vm.VM{MemoryBudget: math.MaxInt}} }}

func run(program *vm.Program, tree *node, env Env, trace map[*node]any) (any, error) {
	m := machines.Get().(*machine)
	defer m.release()
	m.env, m.trace = env, trace
	v, err := m.vm.Run(program, m)
	if thrown, ok := errors.AsType[*file.Error](err); ok && thrown.Prev != nil {
		err = thrown.Prev
	}
	if _, ours := err.(limitError); ours { //nolint:errorlint // A var's error is wrapped, and has its place already.
		return nil, tree.explainError(err)
	}
	if err != nil {
		return nil, err
	}
	if err := checkSize(v); err != nil {
		return nil, tree.explainError(err)
	}
	if err := m.checkText(v); err != nil {
		return nil, tree.explainError(err)
	}
	return v, nil
}

func (m *machine) release() {
	if m.steps > maxStepsToReuse {
		return
	}
	clear(m.members)
	clear(m.stack[:cap(m.stack)])
	clear(m.vm.Variables)
	*m = machine{vm: m.vm, stack: m.stack[:0], members: m.members[:0], parsed: m.parsed}
	machines.Put(m)
}

func (m *machine) push(v any) *machine {
	m.stack = append(m.stack, v)
	return m
}

// popInto calls f with the last arguments that were pushed. It panics with an error, which is how the VM takes one.
func (m *machine) popInto(f implementation, count int) any {
	below := len(m.stack) - count
	v, err := f(m, m.stack[below:])
	if err != nil {
		panic(err)
	}
	m.stack = m.stack[:below]
	return v
}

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
	m.members = append(m.members, member{root, v})
	return v, err
}

// call runs the function of a node. The arguments before from need no converting.
func (m *machine) call(n *node, from int, args arguments) (any, error) {
	for i := from; i < len(args); i++ {
		if n.args[i].op == opConstant {
			text, _ := args[i].(string)
			m.scan(len(text))
			continue
		}
		var err error
		if args[i], err = m.convert(n, i, args[i]); err != nil {
			return nil, err
		}
	}
	v, err := n.function.call(m, args)
	if err != nil {
		return nil, n.explainError(err)
	}
	if text, ok := v.(string); ok && n.kind == kindText {
		m.write(len(text))
	}
	return v, nil
}

// convert turns v into what the function of a node wants as its argument i.
func (m *machine) convert(n *node, i int, v any) (any, error) {
	accepts := n.function.parameter(i).accepts
	text, isText := v.(string)
	key, keep := parsedKey{accepts, text}, isText && accepts.costly
	if accepts.costly {
		m.spend(parseSteps + m.measure(v))
	} else if accepts != anyValue {
		m.scan(len(text))
	}
	if keep && m.parsed[key] != nil {
		return m.parsed[key], nil
	}
	converted, err := accepts.convert(v)
	if err != nil {
		return nil, fmt.Errorf("%s: %s %w", n, n.args[i], withoutValue(err))
	}
	if keep {
		if m.parsed == nil || len(m.parsed) >= maxParsed {
			m.parsed = map[parsedKey]any{}
		}
		m.parsed[key] = converted
	}
	return converted, nil
}

// decoded notes bytes that became text.
func (m *machine) decoded(data []byte) string {
	m.binary = m.binary || !utf8.Valid(data)
	return string(data)
}

// checkText refuses a value that JSON would silently damage.
func (m *machine) checkText(v any) error {
	if m.binary && !validText(v) {
		return errors.New("the value holds bytes that are not UTF-8 text; encode them with toBase64")
	}
	return nil
}

func validText(v any) bool {
	switch v := v.(type) {
	case string:
		return utf8.ValidString(v)
	case []any:
		for _, item := range v {
			if !validText(item) {
				return false
			}
		}
	case map[string]any:
		for key, item := range v {
			if !utf8.ValidString(key) || !validText(item) {
				return false
			}
		}
	}
	return true
}
