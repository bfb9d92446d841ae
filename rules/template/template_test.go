package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/fields"
	"windvane.dev/windvane/rules/jsonvalue"
)

const object = `{name: web, count: 1000000, big: 9007199254740993, flag: true, blank: "", map: {a: 1}, list: [1, null],
  tricky: "${object.name}: yes\n- 1e3", path: "a/b c?&#", dots: "..", base: "https://api.example/v1"}`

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

var scope = &expression.Scope{
	Variables: []string{"object", "item"},
	Members:   map[string][]string{"vars": {"whole", "holed", "nested", "spec", "items"}},
}

func compile(t testing.TB, text string, options Options) *Template {
	t.Helper()
	compiled, problems := Compile(decode(t, text), scope, options)
	if problems != nil {
		t.Fatalf("%s: %v", text, problems)
	}
	return compiled
}

// varEnv renders vars on demand, as the engine does in a pass.
type varEnv struct {
	expression.Env
	vars map[string]*Template
}

func (e varEnv) Member(_, name string) (any, error) { return e.vars[name].Render(e) }
func (e varEnv) find(name string) *Template         { return e.vars[name] }

func newEnv(t testing.TB) varEnv {
	t.Helper()
	return varEnv{expression.NewEnv(expression.Values{"object": decode(t, object)}, time.Time{}), map[string]*Template{
		"whole":  compile(t, `{app: "${object.name}"}`, Options{}),
		"holed":  compile(t, `{app: "${object.name}", tier: "${object.no}"}`, Options{}),
		"nested": compile(t, `{good: "${vars.whole}", bad: "${vars.holed}"}`, Options{}),
		"spec":   compile(t, `{replicas: "${object.no}", selector: {app: "${object.no}"}}`, Options{}),
		"items":  compile(t, `{list: [{labels: {app: a}}, {labels: {app: b, tier: "${object.no}"}}]}`, Options{}),
	}}
}

// check renders each template. The expected result is YAML, or "!" followed by a substring of the error.
func check(t *testing.T, options Options, cases []renderCase) {
	t.Helper()
	env := newEnv(t)
	options.Var = env.find
	for _, c := range cases {
		got, err := compile(t, c.text, options).Render(env)
		if part, fails := strings.CutPrefix(c.want, "!"); fails {
			wantErrNil := strings.Contains(part, "is nil")
			if err == nil || !strings.Contains(err.Error(), part) || errors.Is(err, ErrNil) != wantErrNil {
				t.Errorf("%s\n got %v, %v\nwant %s", c.text, got, err, c.want)
			}
		} else if err != nil || !reflect.DeepEqual(got, decode(t, c.want)) {
			t.Errorf("%s\n got %#v, %v\nwant %s", c.text, got, err, c.want)
		}
	}
	if !reflect.DeepEqual(env.Variable("object"), decode(t, object)) {
		t.Errorf("rendering changed the input to %v", env.Variable("object"))
	}
}

type renderCase struct{ text, want string }

func TestRender(t *testing.T) {
	check(t, Options{}, []renderCase{
		{`["${object.count}", "${object.map}", "${object.flag}", "${object.list}"]`, `[1000000, {a: 1}, true, [1, null]]`},
		{`"${object.count}/${object.big}/${object.flag}"`, `"1000000/9007199254740993/true"`},
		{`["${object.tricky}", "<${object.tricky}>"]`, `["${object.name}: yes\n- 1e3", "<${object.name}: yes\n- 1e3>"]`},
		{`{a: "${object.no}", b: ["${object.no}", null], c: null, d: {e: "${nil}"}}`, `{b: [null], c: null, d: {}}`},
		{`{"$${k}": "$${HOME} $$ $x ${object.name} $${"}`, `{"${k}": "${HOME} $$ $x web ${"}`},
		{`'${ {a: "}"}.a }${"\"${"}'`, `'}"${'`},
		{`{"${object.name}.txt": 1, "${object.count}": 2}`, `{web.txt: 1, "1000000": 2}`},
		{`{labels: {a: "${1}"}, namespace: "${nil}"}`, `{labels: {a: 1}}`},
		{`"${object.no}"`, `null`},

		{`{a: [{b.c: "x${object.no}"}]}`, `!a[0]["b.c"]: object.no is nil`},
		{`{"${object.no}": 1}`, `!object.no is nil`},
		{`"x${object.map}"`, `!object.map is a map`},
		{`"${object.list}\n"`, `!>-`},
		{`{web: 1, "${object.name}": 2}`, `!same as another`},
		{`{a: {b: "${object.count / 0}"}}`, `!a.b: object.count / 0: division by zero`},
		{`"` + strings.Repeat("${repeat('x', 9000000)}", 4) + `"`, `!limit of 32 MiB`},
	})
}

func TestManifestsGetStrings(t *testing.T) {
	check(t, Options{Manifest: true}, []renderCase{
		{
			`{metadata: {name: "${1}", labels: {a: "${true}", b: 2, namespace: "${nil}"}, annotations: "${object.map}"}}`,
			`{metadata: {name: "1", labels: {a: "true", b: "2"}, annotations: {a: "1"}}}`,
		},

		{`{kind: ConfigMap, data: {a: "${object.count}", selector: "${nil}"}}`, `{kind: ConfigMap, data: {a: "1000000"}}`},
		{`"${{kind: 'Secret', stringData: {a: 0.5, b: nil}}}"`, `{kind: Secret, stringData: {a: "0.5"}}`},
		{`{data: "${object.map}"}`, `{data: {a: "1"}}`},
		{
			`{kind: Service, spec: {selector: "${object.map}", ports: [{port: 80}]}}`,
			`{kind: Service, spec: {selector: {a: "1"}, ports: [{port: 80}]}}`,
		},
		{
			`{containers: [{args: "${object.list}", env: [{value: "${1}"}], tty: true}]}`,
			`{containers: [{args: ["1"], env: [{value: "1"}], tty: true}]}`,
		},
		{
			`{spec: {selector: {matchLabels: {a: 1}, matchExpressions: [{values: [1]}]}}}`,
			`{spec: {selector: {matchLabels: {a: "1"}, matchExpressions: [{values: ["1"]}]}}}`,
		},

		{
			`{kind: Site, data: {a: 1}, spec: {selector: {a: 1}, args: [1], labels: {a: 1}}}`,
			`{kind: Site, data: {a: 1}, spec: {selector: {a: 1}, args: [1], labels: {a: 1}}}`,
		},
		{`"${{kind: 'Site', data: {a: 1}}}"`, `{kind: Site, data: {a: 1}}`},
		{
			`{openAPIV3Schema: {properties: {matchLabels: {maxProperties: 5}}}}`,
			`{openAPIV3Schema: {properties: {matchLabels: {maxProperties: 5}}}}`,
		},
	})
}

func TestNilNeverWidens(t *testing.T) {
	check(t, Options{Manifest: true}, []renderCase{
		{`{metadata: {namespace: "${object.no}"}}`, `!metadata.namespace: object.no is nil`},
		{`{subjects: [{namespace: "${object.no}"}]}`, `!is nil`},
		{`{rules: [{resourceNames: ["${object.no}"]}]}`, `!is nil`},
		{`{rules: [{resourceNames: "${object.no}"}]}`, `!is nil`},
		{`{rules: [{resourceNames: "${object.list}"}]}`, `!resourceNames[1]: this part of object.list is nil`},
		{`{rules: [{resourceNames: "${map(object.no, .name)}"}]}`, `!is empty`},
		{`{spec: {selector: "${object.no}"}}`, `!is nil`},
		{`{spec: {selector: {app: "${object.no}"}}}`, `!is nil`},
		{`{spec: {podSelector: {matchLabels: {a: "${object.no}"}}}}`, `!is nil`},
		{`{spec: {podSelector: {matchLabels: "${pick(nil, 'a')}"}}}`, `!is empty`},
		{`{from: [{namespaceSelector: "${object.no}"}]}`, `!is nil`},
		{
			`"${{spec: {selector: {app: object.no}}}}"`,
			`!spec.selector.app: this part of` + " {spec: {selector: {app: object.no}}} is nil",
		},

		{`{matchLabels: "${vars.holed}"}`, `!matchLabels: object.no in vars.holed is nil`},
		{`{matchLabels: "${merge(vars.holed, {a: 1})}"}`, `!is nil`},
		{`{matchLabels: "${vars.nested.bad}"}`, `!is nil`},
		{`{spec: "${vars.spec}"}`, `!is nil`},
		{`{matchLabels: "${vars.nested.good}"}`, `{matchLabels: {app: web}}`},
		{`{selector: "${true ? vars.whole : vars.holed}"}`, `{selector: {app: web}}`},
		{`{selector: {a: "${vars.holed.tier ?? 'x'}"}}`, `{selector: {a: x}}`},
		{`{metadata: {labels: "${vars.holed}"}}`, `{metadata: {labels: {app: web}}}`},
		{`{nodeSelector: "${object.no}", podSelector: {}}`, `{podSelector: {}}`},
	})
	check(t, Options{Strict: true}, []renderCase{
		{`"${object.no}"`, `!is nil`},
		{`[a, "${object.no}"]`, `!is nil`},
		{`"${object.list}"`, `!is nil`},
		{`"${vars.holed}"`, `!is nil`},
		{`"${vars.whole}"`, `{app: web}`},
	})
}

// itemEnv adds an item to an Env.
type itemEnv struct {
	expression.Env
	item any
}

func (e itemEnv) Variable(name string) any {
	if name == "item" {
		return e.item
	}
	return e.Env.Variable(name)
}

func TestNilThatAnItemLostNeverWidens(t *testing.T) {
	const (
		selector = `{matchLabels: "${item.labels}"}`
		good     = `{labels: {app: "${object.name}"}}`
		holed    = `{labels: {app: b, tier: "${object.no}"}}`
	)
	// refused has one character for each item: x if it must fail with ErrNil, and - if it must render.
	for _, c := range []struct{ items, manifest, refused string }{
		{"[" + good + ", " + holed + "]", selector, "-x"},
		{"[" + holed + "]", `{metadata: {labels: "${item.labels}"}}`, "-"},
		{"[" + holed + "]", `{matchLabels: "${true ? vars.whole : item.labels}"}`, "-"},
		{"[" + holed + "]", `{matchLabels: "${merge(vars.whole, item.labels)}"}`, "x"},
		{`[{labels: "${vars.holed}"}, {name: b, labels: "${vars.whole}"}]`, selector, "x-"},
		{`"${filter(vars.items.list, .labels != nil)}"`, selector, "-x"},
		{"{a: " + holed + ", b: " + good + "}", `{matchLabels: "${item.value.labels}"}`, "x-"},
		{
			`[{spec: {podSelector: {matchLabels: {app: "${object.no}"}}}}, {metadata: {namespace: "${object.no}"}}, ` +
				`{spec: {size: "${object.no}"}}]`,
			`"${item}"`,
			"xx-",
		},
	} {
		env, forEach := newEnv(t), compile(t, c.items, Options{})
		manifest := compile(t, c.manifest, Options{Manifest: true, Var: env.find, Items: forEach})
		rendered, err := forEach.Render(env)
		if err != nil {
			t.Fatal(err)
		}
		items, _ := rendered.([]any)
		for _, key := range forEach.Keys() {
			items = append(items, map[string]any{"key": key, "value": rendered.(map[string]any)[key]})
		}
		var got string
		for _, item := range items {
			if _, err := manifest.Render(itemEnv{env, item}); errors.Is(err, ErrNil) {
				got += "x"
			} else if err == nil {
				got += "-"
			}
		}
		if got != c.refused {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestCompileErrors(t *testing.T) {
	for text, want := range map[string]string{
		`{run: [a, "echo ${HOME}"]}`: `[run 1] false 7 unknown name "HOME" | for a literal ${HOME}, write $${HOME}`,
		`"${PORT:-80}"`:              `write $${PORT:-80}`,
		`"${#list[@]}"`:              `write $${#list[@]}`,
		`"echo ${1}"`:                `write $${1}`,
		`"${ITEM}"`:                  `did you mean "item"? for a literal ${ITEM}, write $${ITEM}`,
		`{"é${objcet.a}": 1}`:        `[é${objcet.a}] true 4 unknown name "objcet" | did you mean "object"?`,
		`"a ${object.name"`:          `[] false 2 this ${ has no closing }`,
		`"${}"`:                      `is empty`,
		`{selector: {app: null}}`:    `[selector app] false 0 this has no value`,
	} {
		_, problems := Compile(decode(t, text), scope, Options{Manifest: true})
		if len(problems) != 1 {
			t.Errorf("%s: got %v", text, problems)
			continue
		}
		e := problems[0]
		got := fmt.Sprintf("%v %v %d %s | %s", e.Path, e.InKey, e.Offset, e.Message, e.Suggestion)
		if !strings.Contains(got, want) {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
	if _, problems := Compile(decode(t, `["${a} ${b}", "${c}"]`), scope, Options{}); len(problems) != 3 {
		t.Errorf("got %v, want all three", problems)
	}
}

func TestALiteralDoesNotTurnIntoAnotherText(t *testing.T) {
	for _, c := range []struct{ written, want string }{
		{"1.10", ""},
		{"1.0", ""},
		{"0755", ""},
		{"0x1F", ""},
		{"1e3", ""},
		{"yes", ""},
		{"NO", ""},
		{"80", "80"},
		{"0.5", "0.5"},
		{"True", "true"},
	} {
		options := Options{Manifest: true, Spelling: func([]string) string { return c.written }}
		compiled, problems := Compile(decode(t, "{size: "+c.written+", data: {k: "+c.written+"}}"), scope, options)
		if got, _ := compiled.Field("data", "k").Literal(); c.want != "" && got != c.want {
			t.Errorf("%s: got %v, %v", c.written, got, problems)
		} else if c.want == "" && (len(problems) != 1 || !strings.Contains(problems[0].Error(), "YAML reads "+c.written)) {
			t.Errorf("%s: got %v, %v", c.written, got, problems)
		}
	}
}

func TestRenderURL(t *testing.T) {
	for _, c := range []struct {
		text, want string
		computed   bool
	}{
		{`https://a.example/x`, `https://a.example/x`, false},
		{
			`https://a.example/${object.path}?q=${object.path}#${object.dots}`,
			`https://a.example/a%2Fb%20c%3F&%23?q=a%2Fb%20c%3F%26%23#..`,
			false,
		},
		{`https://a.example?q=${object.blank}`, `https://a.example?q=`, false},
		{`https://a.example/v${object.dots}/x`, `https://a.example/v../x`, false},
		{`https://a.example/x/${object.dots}/y`, ``, false},
		{`https://a.example/x/.${"."}`, ``, false},
		{`https://a.example/records/${object.blank}`, ``, false},
		{`https://a.example/records/${object.no}`, ``, false},
		{`${object.base}`, `https://api.example/v1`, true},
		{`${object.base}/${object.base}`, `https://api.example/v1/https:%2F%2Fapi.example%2Fv1`, true},
		{`${object.base + "#"}/x`, ``, true},
		{`http://${object.name}.example:${8000 + 80}/x`, `http://web.example:8080/x`, true},
		{`https://${"b.example/"}.a.example/`, ``, true},
		{`https://a.example${"@b.example"}/`, ``, true},
	} {
		compiled := compile(t, "'"+c.text+"'", Options{})
		got, err := compiled.RenderURL(newEnv(t))
		if got != c.want || (err != nil) != (c.want == "") || compiled.HostIsComputed() != c.computed {
			t.Errorf("%+v: got %q, %v, computed %v", c, got, err, compiled.HostIsComputed())
		}
	}
}

func TestRenderPartial(t *testing.T) {
	const text = `{a: 1, b: {c: "${1 / 0}", d: 2}, e: [{f: "${1 / 0}"}, 3], g: {"${nil}": 1, h: 2}, i: "${nil}"}`
	got, failures := compile(t, text, Options{}).RenderPartial(newEnv(t))
	var failed []string
	for _, f := range failures {
		failed = append(failed, f.Path.String())
	}
	if !reflect.DeepEqual(got, decode(t, `{a: 1, b: {d: 2}}`)) || !slices.Equal(failed, []string{"b.c", "e", "g"}) {
		t.Errorf("got %v, failing %v", got, failed)
	}
}

func TestStructure(t *testing.T) {
	compiled := compile(t,
		`{kind: Pod, fixed: {a: [1]}, spec: {m: "${object.m}", l: [{a: "x${item.a}"}], `+
			`keyed: {"${item.k}": "${hash(item.v)}"}}}`, Options{})
	env := expression.NewEnv(expression.Values{"item": map[string]any{"a": "a", "k": "k"}}, time.Time{})
	rendered, err := compiled.Render(env)
	if err != nil {
		t.Fatal(err)
	}
	fixed, _ := compiled.Field("fixed").Literal()
	if reflect.ValueOf(fixed).Pointer() != reflect.ValueOf(rendered.(map[string]any)["fixed"]).Pointer() {
		t.Error("a constant subtree was built again")
	}
	var sites []Site
	for site := range compiled.Expressions() {
		sites = append(sites, site)
	}
	part := fields.Of(fields.Path{"spec", "m", "x"})
	for _, c := range []struct {
		got  any
		want string
	}{
		{compiled.Keys(), `[fixed kind spec]`},
		{compiled.Field("spec", "m").Unwrap(), `object.m`},
		{compiled.Field("spec", "l", "0").Keys(), `[a]`},
		{compiled.Field("spec", "l", "1", "a") == nil, `true`},
		{compiled.Writes(), `fixed.a, kind, spec.keyed, spec.l, spec.m`},
		{compiled.Reads(part), `map[item:a{}, k{}, v object:m.x]`},
		{compiled.Discloses(part), `map[object:m.x]`},
		{compiled.Discloses(fields.All()), `map[item:a{}, k{} object:m]`},
		{
			sites,
			`[{[spec keyed ${item.k}] true 2} {[spec keyed ${item.k}] false 2} {[spec l 0 a] false 3} {[spec m] false 2}]`,
		},
	} {
		if got := fmt.Sprint(c.got); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestRenderingAllocatesOnlyTheResult(t *testing.T) {
	values := expression.Values{"object": decode(t, object), "vars": decode(t, "whole: {app: web}")}
	env := expression.NewEnv(values, time.Time{})
	// Each map costs two allocations, and so does a string that is stored in an interface.
	for text, want := range map[string]float64{
		`"${object.name}.${object.base}.${object.path}"`: 2,
		`{spec: {matchLabels: "${vars.whole}"}}`:         4,
	} {
		compiled := compile(t, text, Options{Manifest: true, Var: newEnv(t).find})
		if got := testing.AllocsPerRun(10, func() { compiled.RenderPartial(env) }); got > want {
			t.Errorf("%s allocates %v times, want %v", text, got, want)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{
		"",
		"a",
		"$${a}",
		"$$${",
		"${object.name}",
		"x${object.map.a}y${'}'}",
		"${",
		"${{a: item}}",
		"${`\\`}",
		"é${object.list[0]}",
	} {
		f.Add(seed)
	}
	env := newEnv(f)
	f.Fuzz(func(t *testing.T, text string) {
		if foreignBraces.MatchString(text) {
			return
		}
		escaped, problems := Compile(strings.ReplaceAll(text, "${", "$${"), scope, Options{})
		if got, _ := escaped.Literal(); problems != nil || got != text {
			t.Fatalf("escaped, it gives %q, %v", got, problems)
		}
		manifest := map[string]any{"metadata": text, "data": map[string]any{text: text}}
		compiled, problems := Compile(manifest, scope, Options{Manifest: true, Var: env.find})
		for _, e := range problems {
			if e.Offset < 0 || e.Offset > len(text) {
				t.Fatalf("%v is at %d", e, e.Offset)
			}
		}
		if problems != nil {
			return
		}
		if v, err := compiled.Render(env); err == nil {
			if _, err := json.Marshal(v); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func FuzzValuesStayInTheirPartOfAURL(f *testing.F) {
	for _, seed := range []string{"a", "../x", "..", "%2e%2e", "a?b#c", "@b.example", "\r\n", "é +", ""} {
		f.Add(seed)
	}
	compiled := compile(f, `"https://a.example/x/${item}/y?q=${item}"`, Options{})
	f.Fuzz(func(t *testing.T, value string) {
		text, err := compiled.RenderURL(expression.NewEnv(expression.Values{"item": value}, time.Time{}))
		if refused := value == "" || value == "." || value == ".."; refused != (err != nil) {
			t.Fatalf("got %q, %v", text, err)
		} else if refused {
			return
		}
		u, err := url.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		pathIntact := u.Path == "/x/"+value+"/y" && strings.Count(u.EscapedPath(), "/") == 3
		if u.Host != "a.example" || !pathIntact || u.Query().Get("q") != value {
			t.Fatalf("got %q, %v", text, err)
		}
	})
}
