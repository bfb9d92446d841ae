package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"windvane.dev/windvane/rules/fields"
)

func TestFormatAndIndent(t *testing.T) {
	checkOutcomes(t, `object: {layout: "100%", star: "%*d", wide: "%1000d"}`, map[string]string{
		`format("%-4s|%4s|%x|%+d|%f", true, 1e6, 255, 2.0, 1)`: `"true|1000000|ff|+2|1.000000"`,
		`format("%s", "%d")`:        `"%d"`,
		`format("%d", "7")`:         "error: value 1 is text",
		`format("%d", 0.5)`:         "error: not a whole number",
		`format("%f", "7")`:         "error: not a number",
		`format("%s", item)`:        "error: item is nil",
		`format("%s %s", 1)`:        "error: one verb for each of the 1 values",
		`format(object.layout, 1)`:  "error: is not a layout",
		`format(object.star, 1)`:    "error: is not a layout",
		`format(object.wide, 1)`:    "error: is not a layout",
		`indent("a\r\n\r\n\nb", 1)`: `" a\r\n\r\n\n b"`,
		`indent("", 4)`:             `""`,
		`let format = 1; format`:    `1`,
	})
}

func TestRegexFindAllAndMergeBy(t *testing.T) {
	checkOutcomes(t, `item: [{k: 1, a: {b: 1}, c: 1}]`, map[string]string{
		`regexFindAll("abc", "x")`:                    `[]`,
		`regexFindAll("aa", "^a")`:                    `["a"]`,
		`len(regexFindAll(repeat("a ", 5000), "a+"))`: `5000`,

		`len(regexFindAll(repeat("é ", 50000), "é+"))`:            `50000`,
		`len(regexReplace(repeat("a  ", 50000), "\\s+|^b", "-"))`: `100000`,
		`len(regexReplace(repeat("é", 100), "\\Qx", "-"))`:        `100`,
		`len(regexReplace(repeat("é", 100), "", "-"))`:            `201`,

		`mergeBy([item, nil, [{k: "1"}, {k: 1.0, a: {d: 2}, c: nil}]], "k")`: `[{"a":{"b":1,"d":2},"k":1},{"k":"1"}]`,
		`[mergeBy([item, [{k: 1, a: {b: 2}}]], "k")[0].a, item[0].a]`:        `[{"b":2},{"b":1}]`,

		`mergeBy([item, [{}]], "k")`: "error: item 0 of list 1 has no",
		`mergeBy([item], "a")`:       "error: item 0 of list 0 has no",
		`mergeBy(item, "k")`:         "error: list 0 is a map",

		`len(mergeBy([map(1..20000, ({k: #})), map(1..20000, ({k: -#}))], "k"))`: `40000`,
	})
}

func TestVersionsImagesAndURLs(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	checkOutcomes(t, `object: {tag: latest, upper: "Shop/App", bare: "db:5432", digest: "`+digest+`"}`, map[string]string{
		`compareVersions("1.0.0-rc.2", "1.0.0-rc.10")`: `-1`,
		`compareVersions("v1.2\n", "1.2.0+build")`:     `0`,
		`compareVersions(object.tag, "1")`:             "error: is not a version",
		`versionMatches("1.3.0-rc.1", ">=1.3.0")`:      `false`,
		`versionMatches("1.3.0-rc.1", "<1.3.0")`:       `true`,
		`versionMatches("2.0.0-rc.1", "^1.2")`:         `false`,
		`versionMatches("1.5.0", ">=1.2 <1.5")`:        `false`,

		`parseImage("host:5000/a")`:                           `{"registry":"host:5000","repository":"a","tag":"latest"}`,
		`pick(parseImage("a@" + object.digest), "tag")`:       `{}`,
		`parseImage("a:1@" + object.digest).digest`:           encode(digest),
		`parseImage(object.upper)`:                            "error: is not an image",
		`parseURL("postgres://me:p%40ss@[::1]/db").password`:  `"p@ss"`,
		`parseURL("postgres://[::1]:5432?a=1&a=2&b").query`:   `{"a":"1","b":""}`,
		`parseURL("https://good.example@other.example").host`: `"other.example"`,
		`parseURL(object.bare)`:                               "error: is not a URL",
		`parseURL("a://b:65536")`:                             "error: the port",
		`parseURL("a://b?c=%zz")`:                             "error: the query",
		`parseURL("a://b/%ff")`:                               "error: not UTF-8",
	})
}

func TestCertificates(t *testing.T) {
	const (
		pem = `let pem = object.spec.certificate; `
		key = `"-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n"`
	)
	checkOutcomes(t, exampleValues, map[string]string{
		pem + `certificates(pem)`: `[{"commonName":"shop.example","dnsNames":["shop.example"],"ipAddresses":[],` +
			`"isCA":false,"issuer":"CN=shop.example","notAfter":"2026-06-01T00:00:00Z",` +
			`"notBefore":"2026-03-01T00:00:00Z","subject":"CN=shop.example"}]`,
		pem + `len(certificates(` + key + ` + pem + "# a comment\n" + trim(pem)))`:       `2`,
		pem + `len(certificates(repeat("\uFEFF" + replace(pem, "\n", " \r\n"), 2)))`:     `2`,
		pem + `len(certificates(repeat(indent(pem, 2), 200)))`:                           `200`,
		pem + `certificates(pem[:100] + "\n" + pem)`:                                     "error: cut short",
		pem + `certificates(toBase64(pem))`:                                              "error: no certificate in PEM",
		`certificates("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")`: "error: certificate 1 is not",
		`[certificates(item), certificates("\n")]`:                                       `[[],[]]`,
	})
}

func TestBcrypt(t *testing.T) {
	env := record(t, "{}")
	hash, err := compile(t, `bcrypt("pass")`).Eval(env)
	text, _ := hash.(string)
	if err != nil || bcrypt.CompareHashAndPassword([]byte(text), []byte("pass")) != nil {
		t.Errorf("got %v, %v", hash, err)
	}
	if !slices.Contains(env.secrets, text) {
		t.Error("the hash is not marked for redaction")
	}
	checkOutcomes(t, "{}", map[string]string{
		`bcrypt("")`:              "error: from 1 to 72 bytes",
		`bcrypt(repeat("a", 73))`: "error: from 1 to 72 bytes",
		`hmac("a", "")`:           "error: the key is empty",
	})
}

func TestWhatIsDerivedFromSecretDataStaysSecret(t *testing.T) {
	for form, want := range map[string]bool{
		`sha256(X)`: true, `hmac(X, "k")`: true, `hmac("t", X)`: true, `bcrypt(X)`: true, `format(X, 1)`: true,
		`format("%s", X)`: true, `indent(X, 1)`: true, `regexFindAll(X, ".")`: true, `parseURL(X).host`: true,
		`parseImage(X).tag`: true, `required(X)`: true, `mergeBy([[{k: X}]], "k")`: true, `cidrHost(X, 1)`: true,
		`certificates(X)`: false, `compareVersions(X, "1")`: false, `cidrContains(X, "::1")`: false,
	} {
		e := compile(t, strings.ReplaceAll(form, "X", `secret(object, "a")`))
		if got := e.Discloses(fields.All())[Root{Variable: "object"}].Overlaps(fields.Path{"data"}); got != want {
			t.Errorf("%s: discloses is %t", form, got)
		}
	}
}

func TestLargeInputsEndAtALimit(t *testing.T) {
	const limit = "error: over the limit of"
	cases := map[string]string{}
	for _, source := range []string{
		`regexFindAll(repeat("a", 20000), "a.*b|a")`, `indent(big, 1000000000)`, `map(1..100, sha256(big))`,
		`map(1..100, hmac(big, "k"))`, `format(big, 1)`, `map(1..100, format("%s", big))`, `parseImage(big)`,
		`parseURL(big)`, `compareVersions(big, "1")`, `versionMatches("1", big)`, `certificates(repeat(big, 6))`,
		`regexReplace(repeat("a", 20000), "a.*b|a", "")`, `regexReplace(repeat("a", 20000), "\\Ba.*b|a", "")`,
		`let l = map(1..1000, ({k: #})); mergeBy(map(1..1000, l), "k")`, `cidrFree("::/0", 8, map(1..100000, "::1"))`,
	} {
		cases[fmt.Sprintf(`let big = repeat("a", 1000000); %s`, source)] = limit
	}
	checkOutcomes(t, "{}", cases)
}

func TestRequired(t *testing.T) {
	for source, want := range map[string]string{
		`required(object.a).b`:                     "waiting for object.a",
		`map([1], required(item, "no item")) ?? 1`: "no item",
	} {
		_, err := compile(t, source).Eval(record(t, "{}"))
		if _, waits := errors.AsType[*RequiredError](err); !waits || err.Error() != want {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
	checkOutcomes(t, "{}", map[string]string{`map([false, 0, "", []], required(#))`: `[false,0,"",[]]`})
	if _, err := Compile(`required(item, object.a)`, testScope()); !strings.Contains(fmt.Sprint(err), "a literal") {
		t.Errorf("a computed message: got %v", err)
	}
}
