package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/rules/jsonvalue"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func testScope() *Scope {
	return &Scope{
		Variables: []string{"object", "old", "item", "index"},
		Members:   map[string][]string{"related": {"account", "pods"}, "vars": {"labels"}},
		Refused:   map[string]string{"result": "result exists only in status"},
		IsList:    func(r Root) bool { return r.Member == "pods" },
	}
}

func decode(t testing.TB, text string) any {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	v, err := jsonvalue.Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func encode(v any) string {
	data, err := jsonvalue.Encode(v)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

func compile(t testing.TB, source string) *Expression {
	t.Helper()
	e, err := Compile(source, testScope())
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return e
}

// recorder is an Env that records the side effects of an evaluation, with a clock that the test can set.
type recorder struct {
	Env
	now     time.Time
	wakes   []time.Time
	secrets []string
	since   map[string]time.Time
}

func record(t testing.TB, values string) *recorder {
	t.Helper()
	return &recorder{Env: NewEnv(decode(t, values).(map[string]any), noon), now: noon, since: map[string]time.Time{}}
}

func (r *recorder) Now() time.Time                { return r.now }
func (r *recorder) WakeAt(at time.Time)           { r.wakes = append(r.wakes, at) }
func (r *recorder) MarkSecret(text string)        { r.secrets = append(r.secrets, text) }
func (r *recorder) MarkSecretPart(text string)    { r.secrets = append(r.secrets, "part "+text) }
func (r *recorder) HasStatus(_, kind string) bool { return kind != "Plain" }

func (r *recorder) Sustained(site string, holds bool) time.Time {
	if !holds {
		delete(r.since, site)
	} else if r.since[site].IsZero() {
		r.since[site] = r.now
	}
	return r.since[site]
}

// outcome evaluates source, and returns the result as JSON or "error: " followed by the message.
func outcome(t testing.TB, source string, env Env) string {
	t.Helper()
	v, err := compile(t, source).Eval(env)
	if err != nil {
		return "error: " + err.Error()
	}
	return encode(v)
}

const sample = `
object:
  big: 9007199254740993
  half: 0.5
  text: héllo
  "yes": true
  list: [3, 1, 2]
  empty: []
  map: {b: 2, a: 1}
  script: "${x}"
  binary: /w==
  nothing: null
index: 1
`

func TestValues(t *testing.T) {
	env := record(t, sample)
	for _, c := range []struct{ source, want string }{
		// Nil.
		{`object.no.such.field`, `null`},
		{`object.list[7].x`, `null`},
		{`object.list[-9]`, `null`},
		{`object.no[0]["a"]`, `null`},
		{`object.no?.x`, `null`},
		{`object.no[1:]`, `null`},
		{`object.map[object.no]`, `null`},
		{`object.no ?? object.nothing ?? 3`, `3`},
		{`!object.no`, `true`},
		{`object.no && true`, `false`},
		{`true && object.no`, `false`},
		{`false || object.no`, `false`},
		{`object.no ? 1 : 2`, `2`},
		{`if object.no { 1 } else { 2 }`, `2`},
		{`filter(object.list, object.no)`, `[]`},
		{`[len(object.no), 1 in object.no, keys(object.no), values(object.no), toPairs(object.no)]`, `[0,false,[],[],[]]`},
		{
			`[all(object.no, #), any(object.no, #), none(object.no, #), count(object.no), sum(object.no)]`,
			`[true,false,true,0,0]`,
		},
		{`[map(object.no, #), sort(object.no), uniq(object.no), flatten(object.no), take(object.no, 1)]`, `[[],[],[],[],[]]`},
		{
			`[first(object.no), max(object.no), mean(object.no), join(object.no), pick(object.no, "a")]`,
			`[null,null,null,"",{}]`,
		},
		{
			`[object.no contains "a", object.no matches "a", "a" startsWith object.no, glob(object.no, "*")]`,
			`[false,false,false,false]`,
		},
		{`[nil == false, nil == 0, nil == "", nil == [], object.no == nil]`, `[false,false,false,false,true]`},
		{`[object.empty ?? 1, false ?? 1, 0 ?? 1, "" ?? 1, filter(object.no, #) ?? 1]`, `[[],false,0,"",[]]`},
		{`object.no ?? (object.nothing ?? object.half)`, `0.5`},

		// Numbers.
		{`object.big + 1`, `9007199254740994`},
		{`object.big == 9007199254740992.0`, `false`},
		{`object.big > 9007199254740992.0`, `true`},
		{`object.big / 3`, `3002399751580331`},
		{`3 ** 39`, `4052555153018976267`},
		{`(-1) ** 9223372036854775807`, `-1`},
		{`[7 / 2, 6 / 2, 7 % 2, -7 % 2, 2 ** -1, object.half * 4]`, `[3.5,3,1,-1,0.5,2]`},
		{`[type(1.0), type(1e3), type(object.half * 2), type(len([]))]`, `["int","int","int","int"]`},
		{
			`[string(1e6), string(1e21), string(0.0000001), string(true)]`,
			`["1000000","1000000000000000000000","0.0000001","true"]`,
		},
		{`[1] == [1.0] && {a: 1} == {a: 2 / 2} && 1 in [1.0]`, `true`},
		{`9223372036854775807 < 9223372036854775808.0`, `true`},
		{`fromYAML("a: 9007199254740993").a == object.big`, `true`},
		{`toYAML(object.big)`, `"9007199254740993\n"`},
		{
			`[quantity("1.5Gi"), quantity("1e3"), quantity(2), quantity("9007199254740993"), quantity("2000m")]`,
			`[1610612736,1000,2,9007199254740993,2]`,
		},
		{`[int(" 42 "), int(-1.9), int("1.5"), round(-2.5), median([1, 2, 3, 10])]`, `[42,-1,1,-3,2.5]`},
		{`[1..3, 3..1, 1 < 2 < 3]`, `[[1,2,3],[],true]`},

		// Order and plain maps.
		{`[keys(object.map), values(object.map)]`, `[["a","b"],[1,2]]`},
		{`sortBy([[1, "b"], [0, "c"], [1, "a"]], #[0], "desc")`, `[[1,"b"],[1,"a"],[0,"c"]]`},
		{`groupBy(object.list, # > 1) == {"true": [3, 2], "false": [1]}`, `true`},
		{`fromPairs([["a", 1], ["b", 2]]) == object.map`, `true`},
		{`uniq([1, 1.0, "1", [1], [1], {a: nil}, {}, nil, nil])`, `[1,"1",[1],{"a":null},{},null]`},
		{`merge(nil, {a: [1], b: {c: 1, d: nil}}, {a: [2], b: {e: 1}}, {x: nil})`, `{"a":[2],"b":{"c":1,"e":1}}`},
		{
			`[merge(object, {map: {a: 5}}).map.a, sort(object.list), reverse(object.list), object.map.a, object.list]`,
			`[5,[1,2,3],[2,1,3],1,[3,1,2]]`,
		},

		// Text and syntax.
		{`[len(object.text), object.text[1:3], object.text[-2:], indexOf(object.text, "l")]`, `[5,"él","lo",2]`},
		{`[object.list[index], object.list[-1], object.list[1:], object.list[2:1]]`, `[1,2,[1,2],[]]`},
		{`object.script`, `"${x}"`},
		{` ${ {a: "}"}.a } `, `"}"`},
		{`toBase64(fromBase64(object.binary))`, `"/w=="`},
		{`object.list | filter(# > 1) | map(# * #index)`, `[0,2]`},
		{`"a" not in object.map`, `false`},
		{`map([1, 2], let outer = #; map([10, 20], # + outer))`, `[[11,21],[12,22]]`},
		{`let a = 1; (let a = 2; a) + a`, `3`},
		{`map([5], reduce([1, 2], #acc + #, #))`, `[8]`},
		{`{("a" + "b"): 1, (2): 2}`, `{"2":2,"ab":1}`},
		{`[glob("a/b.c", "a*.?"), glob("abc", "a.c"), glob("a\\b", "a\\*"), toJSON("<&>")]`, `[true,false,true,"\"<&>\""]`},
		{`regexReplace("a-db", "(.*)-(?P<end>db)", "$1_old ${1}0 $end ${end}x $$1 $0 $")`, `"a_old a0 db dbx $1 a-db $"`},
		{`false && 1 / object.no > 0`, `false`},
		{`any([1, nil], # + 1 > 1)`, `true`},
		{`[date("2026-03-04T13:00:00+01:00"), date("Wed, 04 Mar 2026 12:00:00 GMT")] == [now(), now()]`, `true`},
	} {
		if got := outcome(t, c.source, env); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.source, got, c.want)
		}
	}
}

func TestRunTimeErrors(t *testing.T) {
	env := record(t, sample)
	for _, c := range []struct{ source, want string }{
		{`object.no + 1`, `object.no + 1: object.no is nil, not a number or text; give it a default with ??`},
		{`object.no < 1`, `??`},
		{`-object.no`, `??`},
		{`1..object.no`, `??`},
		{`string(object.no)`, `??`},
		{`upper(object.no)`, `??`},
		{`sort([1, object.no])`, `??`},
		{`max(1, object.no)`, `??`},
		{`sum(object.list, object.no)`, `??`},
		{`join([object.no])`, `item 0 is nil`},
		{`string(object.map)`, `is a map, not text`},
		{`object.text && true`, `object.text is text, not true or false`},
		{`filter(object.list, #)`, `# is a number, not true or false`},
		{`map(object.map, #)`, `object.map is a map, not a list`},
		{`object.list.name`, `object.list is a list, so it has no field "name"`},
		{`object.text < 1`, `cannot order text and a number`},
		{`now() + duration("1h")`, `addDuration`},
		{`"a" in object.text`, `use contains`},
		{`object.big * object.big`, `64-bit`},
		{`9223372036854775807 + index`, `64-bit`},
		{`-9223372036854775807 - 2`, `64-bit`},
		{`2 ** 63`, `64-bit`},
		{`int(1e30)`, `64-bit`},
		{`1 / 0`, `division by zero`},
		{`1 % 0`, `division by zero`},
		{`log2(0)`, `not a finite number`},
		{`fromJSON("9223372036854775808")`, `64 bits`},
		{`fromJSON("1 2")`, `not JSON`},
		{`fromYAML("a: 1\n---\nb: 2")`, `not one YAML document`},
		{`fromBase64(object.binary)`, `not UTF-8`},
		{`toJSON(fromBase64(object.binary))`, `not UTF-8`},
		{`reduce(object.no, #acc + #)`, `empty`},
		{`"x" matches repeat("x{999}", 99)`, `limit of 50000 terms`},
		{`regexReplace("a", "a", "pa$word")`, `a group that the pattern lacks`},
		{`regexReplace("a", "(a)", "$2")`, `a group that the pattern lacks`},
		{`random(0)`, `from 1 to 4096`},
		{`ready(object)`, `no apiVersion and kind`},
	} {
		if got := outcome(t, c.source, env); !strings.HasPrefix(got, "error: ") || !strings.Contains(got, c.want) {
			t.Errorf("%s\n got %s\nwant an error with %s", c.source, got, c.want)
		}
	}
}

func TestCompileErrors(t *testing.T) {
	// The ‸ marks the position at which the error must be reported.
	for marked, want := range map[string]string{
		`‸`:                             `is empty`,
		`${‸ }`:                         `is empty`,
		`"é" + ‸objcet.x`:               `unknown name "objcet"; did you mean "object"?`,
		` ${1 + ‸spec.x}`:               `did you mean "object.spec"?`,
		`‸labels`:                       `did you mean "vars.labels"?`,
		`vars.‸lables`:                  `vars.lables does not exist; did you mean "labels"?`,
		`related.‸zzz`:                  `related has account, pods`,
		`‸vars`:                         `needs a literal name`,
		`‸vars[item]`:                   `needs a literal name`,
		`‸actions.x`:                    `actions does not exist here`,
		`‸result.ok`:                    `result exists only in status`,
		`‸$env`:                         `$env is not available`,
		`item == ‸null`:                 `did you mean "nil"?`,
		`item.labels.app-‸name`:         `in brackets`,
		`‸toJson(1)`:                    `did you mean "toJSON"?`,
		`‸timezone("UTC")`:              `a zone is text`,
		`‸upper()`:                      `write upper(text)`,
		`‸now(1)`:                       `write now()`,
		`now().‸Year()`:                 `no methods`,
		`map(item, {a‸: 1})`:            `in parentheses`,
		`item ‸= 1`:                     `compare with ==`,
		`1 + $‸{item}`:                  `leave out the ${ }`,
		`‸has(item.a)`:                  `write field != nil`,
		`‸size(item)`:                   `write len(value)`,
		`‸self.spec`:                    `did you mean "object"?`,
		`‸oldObject.spec`:               `did you mean "old"?`,
		`item.labels.a.io/‸name`:        `a key with a slash`,
		`item.‸exists(c, c.a)`:          `the item is #`,
		`item.‸lower()`:                 `write lower(text)`,
		`item.‸startsWith("a")`:         `write text startsWith`,
		`‸contains(item, "a")`:          `unexpected "contains"; write text contains`,
		`any(item, c, ‸c.a)`:            `the item is #`,
		`any(item, c ‸=> c.a)`:          `the item is #`,
		`item ‸=~ "a"`:                  `write text matches`,
		`item ‸= "=~"`:                  `compare with ==`,
		`item in (1‸, 2)`:               `a list goes in brackets`,
		`‸.metadata.name`:               `a path begins with a variable`,
		`‸.Values.size`:                 `Helm does not render`,
		`{ item‸.name }`:                `one pair of braces`,
		`gt .a ‸1`:                      `between its operands`,
		`item | default ‸"a"`:           `value ?? fallback`,
		`item | uppe‸r`:                 `needs parentheses`,
		`item ‸+`:                       `ends too soon`,
		`99999999999999999999‸9`:        `invalid integer literal`,
		`item‸)`:                        `unexpected ")"`,
		`{a‸:`:                          `ends too soon`,
		`‸b"x"`:                         `not a JSON value`,
		`1; ‸2`:                         `semicolon`,
		`let ‸object = 1; 2`:            `already has a meaning`,
		`map(item, ‸#acc)`:              `#acc does not exist here`,
		`item || ‸"default"`:            `use ??`,
		`item matches ‸"("`:             `missing closing )`,
		`elapsed(item, ‸"5 minutes")`:   `is not a duration`,
		`elapsed(item, ‸"-5m")`:         `negative`,
		`between(‸"0 0 30 2 *", item)`:  `never fires`,
		`between(‸"TZ=UTC", item)`:      `time zone`,
		`between(item, item, ‸"Local")`: `unknown time zone`,
		`changed(‸"spec.a[0]")`:         `never a list index`,
		`selects(‸"", object)`:          `the selector is empty`,
		`selects(‸"a in (", object)`:    `is not a label selector`,
		`quantity(‸"1e999999999")`:      `is not a quantity`,
	} {
		_, err := Compile(strings.Replace(marked, "‸", "", 1), testScope())
		e, ok := errors.AsType[*Error](err)
		if !ok || !strings.Contains(e.Error(), want) || e.Offset != strings.Index(marked, "‸") {
			t.Errorf("%s: got %#v, want %s", marked, err, want)
		}
	}
}

func TestScopeRefusals(t *testing.T) {
	scope := &Scope{Variables: []string{"object"}, Refused: map[string]string{"now": "use elapsed"}}
	for _, c := range []struct{ source, want string }{
		{`now()`, "use elapsed"},
		{`::now()`, "use elapsed"},
		{`changed("a")`, "changed compares with old"},
		{`labelsChanged()`, "compares with old"},
	} {
		if _, err := Compile(c.source, scope); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.source, err, c.want)
		}
	}
}

func TestLimits(t *testing.T) {
	laughs := `a0: &a0 [` + strings.Repeat("x", 1000) + `]`
	for i := range 9 {
		laughs += fmt.Sprintf(`\na%d: &a%[1]d [%s]`, i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	const doubled = `reduce(1..60, [#acc, #acc], "x")`
	for _, source := range []string{
		`1..9223372036854775807`,
		`-9223372036854775807..9223372036854775807`,
		`repeat("ab", 9223372036854775807)`,
		`let l = 1..9999; any(l, any(l, false))`,
		`reduce(1..60, #acc + #acc, "x")`,
		`reduce(1..60, concat(#acc, #acc), [1])`,
		`reduce(1..60, toJSON([#acc]), "x")`,
		`reduce(1..60, replace(#acc, "", #acc), "xx")`,
		`let s = repeat("x", 99999); regexReplace(s, "", s)`,
		`let s = repeat("x", 99999); join(1..99999, s)`,
		`split(repeat("x", 9999999), "")`,
		`repeat("x", 999999) matches "(x{900})y"`,
		doubled,
		`hash(` + doubled + `)`,
		`flatten(` + doubled + `)`,
		`toYAML(` + doubled + `)`,
		`let d = ` + doubled + `; d == d`,
		`merge(reduce(1..60, ({a: #acc, b: #acc}), {}))`,
		`reduce(1..999, [#acc], 1)`,
		`fromJSON(repeat("[", 999) + repeat("]", 999))`,
		`fromYAML("` + laughs + `")`,
	} {
		got := outcome(t, source, record(t, "{}"))
		if !strings.Contains(got, "limit of 5000000 steps") && !strings.Contains(got, "limit of 200 levels") {
			t.Errorf("%.80s: got %.200s", source, got)
		}
	}
	for _, source := range []string{
		strings.Repeat(" ", maxSource) + "1", strings.Repeat("1+", 9999) + "1", strings.Repeat("(", 20000),
		strings.Repeat("(", 60) + "item" + strings.Repeat(" ?: item)", 60),
	} {
		if _, err := Compile(source, testScope()); err == nil || !strings.Contains(err.Error(), "over the limit of") {
			t.Errorf("%.40s: got %v", source, err)
		}
	}
	const large = `len(uniq(sortBy(filter(map(1..50000, ({n: #})), .n % 2 == 0), -.n)))`
	if got := outcome(t, large, record(t, "{}")); got != "25000" {
		t.Errorf("a large job that is below the limit: got %s", got)
	}
}

type failingMembers struct {
	Env
	err error
}

func (f failingMembers) Member(_, _ string) (any, error) { return nil, f.err }

func TestMemberErrorsComeBackWhole(t *testing.T) {
	missing := &Error{Message: "missing"}
	for _, source := range []string{`related.account`, `related.account.x ?? 1`, `any([1], len(vars.labels) > #)`} {
		_, err := compile(t, source).Bool(failingMembers{record(t, "{}"), missing})
		if !errors.Is(err, missing) || err.Error() != "missing" {
			t.Errorf("%s: got %v", source, err)
		}
	}
}

func TestBool(t *testing.T) {
	env := record(t, sample)
	if holds, err := compile(t, `object.no`).Bool(env); holds || err != nil {
		t.Errorf("nil: got %v, %v", holds, err)
	}
	if _, err := compile(t, `object.text`).Bool(env); err == nil {
		t.Error("text passed as a condition")
	}
}

func TestConcurrentUse(t *testing.T) {
	e := compile(t, `sum(filter(1..index, string(#) matches "^" + item), #)`)
	var wg sync.WaitGroup
	for n := range int64(8) {
		wg.Go(func() {
			for range 200 {
				if v, err := e.Eval(NewEnv(Values{"index": n, "item": "."}, noon)); v != n*(n+1)/2 {
					t.Errorf("%d: got %v, %v", n, v, err)
				}
			}
		})
	}
	wg.Wait()
}

const secrets = `
related: {account: {apiVersion: v1, kind: Secret, metadata: {name: db}, data: {token: c2VjcmV0}}}
object: {kind: ConfigMap, data: {a: b}, spec: {"n": 2, list: [1, 2]}}
`

func TestMarkSecret(t *testing.T) {
	for _, c := range []struct {
		source string
		marked bool
		want   []string
	}{
		{`secret(related.account, "token") == "x"`, false, []string{"c2VjcmV0", "secret"}},
		{`[upper(fromBase64(related.account.data.token))]`, true, []string{"SECRET"}},
		{`related.account`, true, []string{"c2VjcmV0"}},
		{`object.data`, false, nil},
		{`object.data`, true, []string{"b"}},
		{`{written: object.spec.n}`, true, []string{"part 2"}},
		{`{(object.data.a): true}`, true, []string{"part b"}},
		{`fromYAML("k: {inner: v}")`, true, []string{"part k", "part inner", "v"}},
		{`fromPairs([[object.data.a, nil]])`, true, []string{"part b"}},
	} {
		env, e := record(t, secrets), compile(t, c.source)
		if c.marked {
			e.MarkSecret()
		}
		if _, err := e.Eval(env); err != nil || !slices.Equal(env.secrets, c.want) {
			t.Errorf("%s: marked %q as secret, %v", c.source, env.secrets, err)
		}
	}
	env := record(t, secrets)
	first, second := outcome(t, `random(32)`, env), outcome(t, `random(32)`, env)
	if first == second || len(env.secrets) != 2 || encode(env.secrets[0]) != first {
		t.Errorf("random gave %s and %s, and marked %q as secret", first, second, env.secrets)
	}
}

func TestExplain(t *testing.T) {
	explain := func(e *Expression) string {
		var facts []string
		for _, f := range e.Explain(record(t, secrets)) {
			if f.Secret && f.Value == nil {
				f.Value = "hidden"
			}
			facts = append(facts, fmt.Sprintf("%s=%v", f.Source, f.Value))
		}
		return strings.Join(facts, " ")
	}
	for source, want := range map[string]string{
		`object.spec.n > 1 && object.data.a == "c"`:      `object.data.a=b`,
		`object.spec.n > 5 && object.data.a == "c"`:      `object.spec.n=2`,
		`object.spec.n > 5 || object.no`:                 `object.spec.n=2 object.no=<nil>`,
		`object.no || object.spec.list[0] == 1`:          `object.spec.list[0]=1`,
		`any(object.spec.list, # > 1)`:                   `any(object.spec.list, # > 1)=true`,
		`elapsed(object.no, "1h")`:                       `elapsed(object.no, "1h")=false object.no=<nil>`,
		`let n = object.spec.n; n + object.no > 1`:       `object.spec.n=2 object.no=<nil>`,
		`upper(related.account.data.token) == "x"`:       `related.account.data.token=hidden`,
		`upper(secret(related.account, "token")) == "x"`: `secret(related.account, "token")=hidden`,
		`random(4) == "x"`:                               `random(4)=hidden`,
		`related.account != nil`:                         `related.account=hidden`,
	} {
		if got := explain(compile(t, source)); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
	e := compile(t, `object.data.a == "c"`)
	e.HideValues()
	if got := explain(e); got != "object.data.a=hidden" {
		t.Errorf("after HideValues: %s", got)
	}
}

func FuzzExpression(f *testing.F) {
	for _, function := range Functions {
		f.Add(function.Example)
	}
	env := record(f, exampleValues).Env
	f.Fuzz(func(t *testing.T, source string) {
		e, err := Compile(source, testScope())
		if err != nil {
			problem, ok := errors.AsType[*Error](err)
			inSource := ok && problem.Offset >= 0 && problem.Offset <= len(source)
			if !inSource || strings.Contains(problem.Message, "goroutine") {
				t.Fatalf("got %#v", err)
			}
			return
		}
		e.References()
		e.Origins()
		e.Explain(env)
		_, _ = checkProjection(t, e, decode(t, exampleValues).(map[string]any), nil)
	})
}

func TestConditionsAllocateNothing(t *testing.T) {
	env := record(t, exampleValues).Env
	for _, source := range []string{
		`object.spec.replicas > 1 && object.metadata.labels["tier"] in ["gold", "silver"]`,
		`!(object.spec.paused ?? false) && len(related.account.data) == 1`,
		`any(object.spec.ports, .port > 80 && .name startsWith "http")`,
		`selects("tier=gold", object) && condition(object, "Ready").status == "True"`,
	} {
		e := compile(t, source)
		evaluate := func() {
			if holds, err := e.Bool(env); !holds {
				t.Fatalf("%s: got false, %v", source, err)
			}
		}
		// Take the best of several runs, because sync.Pool drops items at random under the race detector.
		least := testing.AllocsPerRun(1, evaluate)
		for range 50 {
			least = min(least, testing.AllocsPerRun(1, evaluate))
		}
		if least > 0 {
			t.Errorf("%s allocates %v times", source, least)
		}
	}
}

func BenchmarkEval(b *testing.B) {
	env := record(b, exampleValues).Env
	for _, source := range []string{
		`object.metadata.name`,
		`object.spec.replicas > 1 && object.metadata.labels["tier"] == "gold"`,
		`map(filter(object.spec.ports, .port > 80), .name)`,
	} {
		b.Run(source, func(b *testing.B) {
			e := compile(b, source)
			for b.Loop() {
				if _, err := e.Eval(env); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkCompile(b *testing.B) {
	for b.Loop() {
		compile(b, `any(object.spec.ports, .port > 80 && .name in ["http", "https"])`)
	}
}
