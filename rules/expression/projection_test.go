package expression

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

// checkProjection evaluates e on the full inputs and on the inputs projected to what Reads returns, and fails the test
// if the results or errors differ. A nil demand stands for the whole result.
func checkProjection(t *testing.T, e *Expression, whole Values, demand *fields.Set) (any, error) {
	t.Helper()
	if demand == nil {
		demand = fields.All()
	}
	projected := Values{"related": map[string]any{}, "vars": map[string]any{}}
	for root, set := range e.Reads(demand) {
		v, _ := root.read(NewEnv(whole, noon))
		if root.Member == "" {
			projected[root.Variable] = set.Project(v)
		} else {
			projected[root.Variable].(map[string]any)[root.Member] = set.Project(v)
		}
	}
	before := jsonvalue.Hash(map[string]any(whole))
	want, wantErr := e.Eval(NewEnv(whole, noon))
	got, gotErr := e.Eval(NewEnv(projected, noon))
	if jsonvalue.Hash(map[string]any(whole)) != before {
		t.Fatalf("%s changed its input", e)
	}
	message := fmt.Sprint(wantErr)
	if strings.Contains(message, "runtime error") || strings.Contains(message, "interface conversion") {
		t.Fatalf("%s: %v", e, wantErr)
	}
	// The results may differ if the full inputs exceed the cost limit, or if the expression calls random() or bcrypt().
	isRandom := func(c Call) bool { return c.Name == "random" || c.Name == "bcrypt" }
	if strings.Contains(message, "the limit of") || slices.ContainsFunc(e.Calls(), isRandom) {
		return want, wantErr
	}
	if message != fmt.Sprint(gotErr) || !jsonvalue.Equal(demand.Project(want), demand.Project(got)) {
		t.Fatalf("%s\ndemand %s\nreads %s\nof %s\nwhole: %s, %v\nprojected: %s, %v",
			e, demand, describe(e.Reads(demand)), encode(whole), encode(want), wantErr, encode(got), gotErr)
	}
	return want, wantErr
}

// generator produces random objects in which each key usually has a fixed type (m and k are maps, l is a list, s is a
// string, and so on), and random expressions that usually respect those types.
type generator struct {
	*rand.Rand
	// marks maps each unique string in the generated object to its path, so that a leak can be traced to its field.
	marks map[string]fields.Path
	loops int
	lets  []string
}

func (g *generator) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) object(depth int, path fields.Path) map[string]any {
	object := map[string]any{}
	for _, key := range []string{"m", "k", "l", "ls", "s", "t", "n", "b", "name"} {
		like := key
		if g.IntN(25) == 0 {
			like = g.oneOf("m", "l", "s", "n", "nil")
		}
		if g.IntN(6) > 0 && (depth > 0 || !slices.Contains([]string{"m", "k", "l"}, like)) {
			object[key] = g.value(like, depth-1, append(slices.Clip(path), key))
		}
	}
	if len(path) < 2 && g.IntN(2) == 0 {
		object["apiVersion"], object["kind"] = "a.b/v1", "Site"
		object["metadata"] = map[string]any{"labels": map[string]any{g.oneOf("s", "t"): g.oneOf("s", "")}}
		object["data"] = map[string]any{"s": "aGk=", "t": "aG8="}
		object["status"] = map[string]any{
			"conditions": []any{
				map[string]any{"type": g.oneOf("Ready", "s"), "status": g.oneOf("True", "False"), "n": int64(1)},
			},
		}
	}
	return object
}

func (g *generator) value(like string, depth int, path fields.Path) any {
	switch like {
	case "m", "k":
		return g.object(depth, path)
	case "l", "ls":
		list := []any{}
		for range g.IntN(3) {
			list = append(list, g.value(map[string]string{"l": "m", "ls": "s"}[like], depth, path))
		}
		return list
	case "s", "name":
		mark := "~" + strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprint(len(g.marks))) + "~"
		g.marks[mark] = path
		return mark
	case "t":
		return g.oneOf("s", "m", "l")
	case "n":
		return g.Int64N(3)
	case "b":
		return g.IntN(2) == 0
	}
	return nil
}

func (g *generator) leaf(want kind) string {
	bases := append([]string{"object", "object.m", "old", "related.pods[0]"}, g.lets...)
	if g.loops > 0 {
		bases = append(bases, "#", "#", "#", "#", "#", "#.m")
	}
	base := g.oneOf(bases...)
	switch want {
	case kindList:
		return g.oneOf(base+".l", base+".l", base+".ls", "related.pods", "[]")
	case kindMap:
		return g.oneOf(base, base, base+".m", base+".k")
	case kindBool:
		return g.oneOf(base+".b", base+".b", "true")
	case kindNumber:
		return g.oneOf(base+".n", "0", "1", "-1")
	}
	return g.oneOf(base+".s", base+".t", `"s"`, `"m"`)
}

func (g *generator) expression(want kind, depth int) string {
	if want == kindAny || want == kindScalar || g.IntN(30) == 0 {
		want = []kind{kindList, kindMap, kindMap, kindBool, kindNumber, kindText}[g.IntN(6)]
	}
	if depth <= 0 || g.IntN(5) == 0 {
		return g.leaf(want)
	}
	if g.IntN(2) == 0 {
		return g.call(want, depth)
	}
	if g.IntN(12) == 0 {
		value, name := g.expression(kindMap, depth-1), fmt.Sprint("v", len(g.lets))
		g.lets = append(g.lets, name)
		defer func() { g.lets = g.lets[:len(g.lets)-1] }()
		return fmt.Sprintf("(let %s = %s; %s)", name, value, g.expression(want, depth-1))
	}
	// Each capital letter is replaced by a subexpression of one kind: Any, Wanted, Bool, List, Map, Number or Text.
	form := g.oneOf(append([]string{"W ?? W", "B ? W : W", "[W, W][N]", "{s: W, m: W}[T]"}, map[kind][]string{
		kindList: {"[A, A]", "M.l", "L[N:]", "N..N"},
		kindMap:  {"{m: M, s: T, l: L}", "{(T): A}", "M.m", "L[N]", "M[T]", "fromPairs([[T, A]])", "fromPairs(toPairs(M))"},
		kindBool: {
			"A == A",
			"A != nil",
			"L == []",
			"T in M",
			"T in L",
			"A in L",
			"A in [1, {}]",
			"N < N",
			"B && B",
			"B || !B",
			"T contains T",
			"T matches T",
		},
		kindNumber: {"N + N", "N / N", "M.n", "-N"},
		kindText:   {"T + T", "M.s", "T[N:]", "keys(M)[N]"},
	}[want]...)...)
	kinds := map[rune]kind{
		'A': kindAny,
		'W': want,
		'B': kindBool,
		'L': kindList,
		'M': kindMap,
		'N': kindNumber,
		'T': kindText,
	}
	var b strings.Builder
	for _, r := range form {
		if kind, ok := kinds[r]; ok {
			b.WriteString("(" + g.expression(kind, depth-1) + ")")
		} else {
			b.WriteRune(r)
		}
	}
	return "(" + b.String() + ")"
}

func (g *generator) call(want kind, depth int) string {
	f := Functions[g.IntN(len(Functions))]
	for f.returns != want && f.returns != kindAny && f.returns != kindScalar {
		f = Functions[g.IntN(len(Functions))]
	}
	var args []string
	for i, p := range f.parameters {
		if p.name == "" || strings.HasSuffix(p.name, "?") && g.IntN(2) == 0 {
			continue
		}
		if f.loop != nil && i == 1 {
			g.loops++
			args = append(args, g.argument(p, depth))
			g.loops--
			if f.loop == accumulate {
				args[1] = fmt.Sprintf(g.oneOf("[#acc, %s]", "#acc.m ?? %s", "merge(#acc, %s)"), args[1])
			}
			continue
		}
		args = append(args, g.argument(p, depth))
		if strings.HasSuffix(p.name, "...") && g.IntN(2) == 0 {
			args = append(args, g.argument(p, depth))
		}
	}
	return f.Name + "(" + strings.Join(args, ", ") + ")"
}

func (g *generator) argument(p parameter, depth int) string {
	if literals, ok := map[*argType][]string{
		someKeys: {`"m"`, `["s", "l"]`, `object.t`}, aPath: {`"m.s"`, `"l.n"`, `"k"`, `object.t`}, anOrder: {`"desc"`},
		aSelector: {`"s=s"`, `"!t"`, `object.t`, `old.metadata.labels`}, aSchedule: {`"@daily"`}, aZone: {`"UTC"`},
		aCIDR: {`"0.0.0.0/0"`}, aLayout: {`"%s"`, `"%s %s"`}, aURL: {`"a://b/" + object.s`},
	}[p.accepts]; ok {
		return g.oneOf(literals...)
	}
	switch p.name {
	case "lists":
		return "[" + g.expression(kindList, depth-1) + ", object.l, old.l]"
	case "message?":
		return `"m"`
	case "password":
		return `""` // A real hash would take most of the test's time.
	case "time":
		return "now()"
	case "duration":
		return g.expression(kindNumber, depth-1)
	}
	want := kindAny
	for _, probe := range g.Perm(5) {
		v := []any{true, int64(1), "s", []any{}, map[string]any{}}[probe]
		if _, err := p.accepts.convert(v); err == nil {
			want = kindOf(v)
		}
	}
	return g.expression(want, depth-1)
}

func TestProjectionChangesNoResultAndDisclosesIsComplete(t *testing.T) {
	g := &generator{Rand: rand.New(rand.NewPCG(1, 2))}
	demands := []*fields.Set{
		fields.All(),
		fields.All(),
		fields.Of(),
		fields.Of(fields.Path{"s"}, fields.Path{"m", "n"}),
		fields.Of(fields.Path{"l", "s"}),
	}
	untried := map[string]bool{}
	for _, f := range Functions {
		// Only functions that accept a list or a map must be covered. The others have no fields to miss, and many parse their
		// argument, which fails on a random string.
		if slices.ContainsFunc(f.parameters, takesCollection) {
			untried[f.Name] = true
		}
	}
	const inputs, each = 150, 100
	succeeded := 0
	for range inputs {
		g.marks = map[string]fields.Path{}
		values := Values{"object": g.object(2, nil)}
		marks := maps.Clone(g.marks)
		values["old"], values["related"] = g.object(1, nil), map[string]any{"pods": g.value("l", 1, nil)}
		for range each {
			e, err := Compile(g.expression(kindAny, 1+g.IntN(3)), testScope())
			if err != nil {
				continue // The generator produced a constant of the wrong type.
			}
			demand := demands[g.IntN(len(demands))]
			v, err := checkProjection(t, e, values, demand)
			checkDisclosure(t, e, demand, marks, v, err)
			if err == nil {
				succeeded++
				for _, call := range e.Calls() {
					delete(untried, call.Name)
				}
			}
		}
	}
	if succeeded < inputs*each/3 || len(untried) > 0 {
		t.Errorf("only %d expressions gave a value, and none with %v", succeeded, slices.Sorted(maps.Keys(untried)))
	}
}

func takesCollection(p parameter) bool {
	_, listErr := p.accepts.convert([]any{})
	_, mapErr := p.accepts.convert(map[string]any{})
	return listErr == nil || mapErr == nil
}

// checkDisclosure fails the test if a marked string of object appears in an error, or appears in the result although
// Discloses does not include its field.
func checkDisclosure(t *testing.T, e *Expression, demand *fields.Set, marks map[string]fields.Path, v any, err error) {
	t.Helper()
	result, message := strings.ToLower(encode(demand.Project(v))), fmt.Sprint(err)
	disclosed := e.Discloses(demand)[Root{Variable: "object"}]
	for mark, path := range marks {
		if strings.Contains(message, mark) || strings.Contains(result, mark) && !disclosed.Overlaps(path) {
			t.Fatalf("%s\nshows %s in %s of its result, or in %v, but discloses only %s", e, path, demand, err, disclosed)
		}
	}
}
