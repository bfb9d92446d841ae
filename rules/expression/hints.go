package expression

import (
	"regexp"
	"strings"

	"github.com/expr-lang/expr/ast"

	"windvane.dev/windvane/rules/suggest"
)

const (
	loopHint    = `in a loop the item is #, as in any(list, #.name == "web")`
	defaultHint = "for a default, write value ?? fallback"
	formatHint  = `write format(layout, values...), or write the texts around the expression: ${name}-db`
)

// functionHints maps functions that users know from CEL, Go templates and Helm to a hint about the equivalent here.
var functionHints = map[string]string{
	"has":           "a missing field is nil: write field != nil",
	"hasKey":        `write "key" in map`,
	"empty":         "write len(value) == 0",
	"size":          "write len(value)",
	"length":        "write len(value)",
	"exists":        loopHint,
	"exists_one":    "write one(list, predicate)",
	"default":       defaultHint,
	"orValue":       defaultHint,
	"coalesce":      defaultHint,
	"printf":        formatHint,
	"sprintf":       formatHint,
	"quote":         "a value keeps its type and needs no quoting; for text, write string(value)",
	"toString":      "write string(value)",
	"nindent":       "a map or a list needs no indenting: write key: ${value}",
	"b64enc":        "write toBase64(text)",
	"b64dec":        "write fromBase64(text)",
	"sha256sum":     "write sha256(text), or hash(value) to notice a change",
	"semverCompare": "write versionMatches(version, range)",
	"htpasswd":      `write user + ":" + bcrypt(password)`,
	"lowerAscii":    "write lower(text)",
	"upperAscii":    "write upper(text)",
	"trunc":         "write text[:63], or dnsName(text) for a name",
	"ternary":       "write test ? a : b",
	"timestamp":     "write date(text)",
	"lookup":        "other objects come from a look-up under related",
	"timezone":      `a zone is text, such as "Europe/Berlin"`,
	"contains":      `write text contains "part", or item in list`,
	"startsWith":    `write text startsWith "start"`,
	"endsWith":      `write text endsWith "end"`,
	"matches":       `write text matches "pattern"`,
}

// nameHints maps variables that users know from CEL, kro and Python to a hint about the equivalent here.
var nameHints = map[string]string{
	"self":      suggest.DidYouMean("object"),
	"this":      suggest.DidYouMean("object"),
	"schema":    suggest.DidYouMean("object"),
	"request":   suggest.DidYouMean("object"),
	"oldObject": suggest.DidYouMean("old"),
	"oldSelf":   suggest.DidYouMean("old"),
	"variables": suggest.DidYouMean("vars"),
	"None":      suggest.DidYouMean("nil"),
}

// syntaxHints recognizes syntax from other languages in a source that does not parse. The first match provides the
// hint.
var syntaxHints = []struct {
	pattern    *regexp.Regexp
	suggestion string
}{
	{
		pattern:    regexp.MustCompile(`^\s*\{\s*\.?\w+\.[^:]*\}\s*$`),
		suggestion: "write ${object.metadata.name}, with one pair of braces",
	},
	{
		pattern:    regexp.MustCompile(`^\s*\.(Values|Release|Chart)\b`),
		suggestion: "Helm does not render a rule's text: put the value under vars",
	},
	{pattern: regexp.MustCompile(`^\s*\.\w`), suggestion: "a path begins with a variable, as in object.metadata.name"},
	{
		pattern:    regexp.MustCompile(`^\s*(eq|ne|lt|le|gt|ge|and|or) `),
		suggestion: "an operator goes between its operands, as in a > 1 && b == 2",
	},
	{pattern: regexp.MustCompile(`\.\?`), suggestion: "a missing field is nil, so a plain . is enough; " + defaultHint},
	{
		pattern:    regexp.MustCompile(`=>|\b(all|any|none|one|filter|map|find|count)\([^,()]+, *[a-z]\w*,`),
		suggestion: loopHint,
	},
	{pattern: regexp.MustCompile(`=~`), suggestion: functionHints["matches"]},
	{pattern: regexp.MustCompile(`\bin \([^()]*,`), suggestion: `a list goes in brackets, as in name in ["a", "b"]`},
}

var (
	quotedText   = regexp.MustCompile("\"(\\\\.|[^\"\\\\])*\"|'(\\\\.|[^'\\\\])*'|`[^`]*`")
	barePipe     = regexp.MustCompile(`[^|]\| *(\w+)( +[^ (]|\s*$)`)
	operatorCall = regexp.MustCompile(`^(contains|startsWith|endsWith|matches)\(`)
	tokenKind    = regexp.MustCompile(`unexpected token \w+\((".*")\)`)
)

// suggestSyntax returns a hint for a syntax error at a byte offset of the source, or "" if it has none.
func suggestSyntax(source string, at int) string {
	if call := operatorCall.FindStringSubmatch(source[at:]); call != nil {
		return functionHints[call[1]]
	}
	// Empty the string literals, so that the patterns cannot match inside them.
	code := quotedText.ReplaceAllString(source, `""`)
	for _, hint := range syntaxHints {
		if hint.pattern.MatchString(code) {
			return hint.suggestion
		}
	}
	if pipe := barePipe.FindStringSubmatch(code); pipe != nil {
		if functionNamed(pipe[1]) != nil {
			return "a function after | needs parentheses: | " + pipe[1] + "()"
		}
		return suggestFunction(pipe[1])
	}
	return ""
}

// plainTokens removes the lexer's token kinds from a message: unexpected token Operator("=") becomes unexpected "=".
func plainTokens(message string) string { return tokenKind.ReplaceAllString(message, "unexpected $1") }

// suggestMethod returns a hint for a method call such as name.lower(), which the language does not have.
func suggestMethod(callee ast.Node) string {
	if member, ok := callee.(*ast.MemberNode); ok {
		name := strings.Trim(member.Property.String(), `"`)
		if f := functionNamed(name); f != nil {
			return "write " + f.Signature()
		}
		if hint := functionHints[name]; hint != "" {
			return hint
		}
	}
	return "call a function, as in upper(text)"
}
