package template

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/jsonvalue"
)

// Compile compiles a decoded YAML value whose expressions may use the names in scope. It returns either the template or
// all the errors that it found.
func Compile(value any, scope *expression.Scope, options Options) (*Template, []*Error) {
	c := &compiler{scope: scope, options: options}
	t := c.compile(value, nil, topPosition(options).forKind(value))
	if len(c.errors) > 0 {
		return nil, c.errors
	}
	return t, nil
}

func (t *Template) setConstant(value any) {
	t.constant = true
	t.value = value
}

type compiler struct {
	scope   *expression.Scope
	options Options
	errors  []*Error
}

func (c *compiler) fail(at Site, message, suggestion string) {
	c.errors = append(c.errors, &Error{Site: at, Message: message, Suggestion: suggestion})
}

func (c *compiler) compile(value any, path []string, at position) *Template {
	t := &Template{path: path, position: at}
	below := func(key string) []string { return append(slices.Clip(path), key) }
	switch value := value.(type) {
	case string:
		c.compileString(t, value, false)
	case []any:
		t.form = formList
		for i, item := range value {
			t.children = append(t.children, c.compile(item, below(strconv.Itoa(i)), at.item()))
		}
		c.precompute(t)
	case map[string]any:
		t.form = formMap
		for _, name := range slices.Sorted(maps.Keys(value)) {
			key := &Template{path: below(name)}
			c.compileString(key, name, true)
			t.keys = append(t.keys, key)
			t.children = append(t.children, c.compile(value[name], key.path, at.field(name)))
		}
		c.precompute(t)
	default:
		c.compileScalar(t, value)
	}
	return t
}

// compileScalar compiles a literal number, boolean or null. It converts the literal to a string if its position
// requires one.
func (c *compiler) compileScalar(t *Template, value any) {
	t.setConstant(value)
	if value == nil && t.position.required {
		c.fail(Site{Path: t.path}, "this has no value, and leaving it out would widen what it applies to",
			"give it a value or remove it")
	}
	if value == nil || !t.position.wantsText() {
		return
	}
	text, _ := jsonvalue.Text(value)
	t.value = text
	if c.options.Spelling == nil {
		return
	}
	if written := c.options.Spelling(t.path); !strings.EqualFold(written, text) {
		c.fail(Site{Path: t.path}, fmt.Sprintf("Kubernetes wants text here, and YAML reads %s as %s", written, text),
			"put it in quotes")
	}
}

// precompute renders a list or a map at compile time if it contains no expression. All results then share that value.
func (c *compiler) precompute(t *Template) {
	varies := func(t *Template) bool { return !t.constant }
	if slices.ContainsFunc(t.children, varies) || slices.ContainsFunc(t.keys, varies) {
		return
	}
	value, err := t.Render(nil)
	if err != nil {
		c.fail(Site{Path: t.path}, err.Error(), "")
	}
	t.setConstant(value)
}

func (c *compiler) compileString(t *Template, text string, inKey bool) {
	t.segments = c.split(text, Site{Path: t.path, InKey: inKey})
	switch {
	case len(t.segments) == 0:
		t.setConstant("")
	case len(t.segments) > 1:
		t.form = formText
	case t.segments[0].expression == nil:
		t.setConstant(t.segments[0].text)
	default:
		t.form = formValue
		if options := c.options; options.Var != nil && t.position != (position{}) {
			t.guards = sync.OnceValue(func() []guard { return findGuards(t, options) })
		}
	}
}

// foreignBraces matches a field path inside the delimiters of another template language, such as {{ .object.spec }} or
// $(object.spec).
var foreignBraces = regexp.MustCompile(`(\{\{|\$\()-? *\.?((?:object|related)(?:\.\w+)+)`)

// split divides a string into literal text and expressions. $${ is the escape for a literal ${.
func (c *compiler) split(text string, site Site) []segment {
	var segments []segment
	var literal strings.Builder
	flush := func() {
		if literal.Len() > 0 {
			segments = append(segments, segment{text: literal.String()})
			literal.Reset()
		}
	}
	rest := text
	for {
		before, after, found := strings.Cut(rest, "${")
		literal.WriteString(before)
		if match := foreignBraces.FindStringSubmatch(before); match != nil {
			site.Offset = len(text) - len(rest) + strings.Index(before, match[0])
			c.fail(site, "this would stay as it is written, because an expression goes in ${ }",
				fmt.Sprintf(`write ${%s}; for the literal text, begin it with ${%q}`, match[2], match[1]))
		}
		if !found {
			break
		}
		if strings.HasSuffix(before, "$") {
			rest = after
			literal.WriteByte('{')
			continue
		}
		site.Offset = len(text) - len(after)
		end := expression.End(after)
		if end < 0 {
			site.Offset -= len("${")
			c.fail(site, "this ${ has no closing }", "for a literal ${, write $${")
			break
		}
		flush()
		inText := len(text) > end+len("${}")
		if e := c.compileExpression(after[:end], site, inText); e != nil {
			segments = append(segments, segment{expression: e, offset: site.Offset})
		}
		rest = after[end+1:]
	}
	flush()
	return segments
}

// compileExpression compiles the source between ${ and }, or records an error and returns nil. inText is set if the
// string contains more than this expression.
func (c *compiler) compileExpression(source string, site Site, inText bool) *expression.Expression {
	escape := fmt.Sprintf("for a literal ${%s}, write $${%[1]s}", source)
	// Inside a longer string, ${1} is almost certainly a shell parameter or a regular expression group.
	if _, err := strconv.ParseUint(source, 10, 8); err == nil && inText {
		c.fail(site, fmt.Sprintf("${%s} would only give %[1]s", source), escape)
		return nil
	}
	e, err := expression.Compile(source, c.scope)
	if problem, ok := errors.AsType[*expression.Error](err); ok {
		suggestion := problem.Suggestion
		if c.looksLikeShell(source) {
			suggestion = strings.TrimSpace(suggestion + " " + escape)
			if problem.Suggestion != "" && !strings.HasSuffix(problem.Suggestion, "?") {
				suggestion = problem.Suggestion + "; " + escape
			}
		}
		site.Offset += problem.Offset
		c.fail(site, problem.Message, suggestion)
	}
	return e
}

// looksLikeShell reports whether source is probably a variable for another program, such as ${HOME} in a shell script:
// it is short, calls no function, and uses none of the names in scope.
func (c *compiler) looksLikeShell(source string) bool {
	const longest = 80
	words := strings.FieldsFunc(source, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_'
	})
	ours := slices.ContainsFunc(words, func(word string) bool {
		_, root := c.scope.Members[word]
		_, symbol := c.scope.Symbols[word]
		return root || symbol || slices.Contains(c.scope.Variables, word)
	})
	call := strings.Contains(source, "(") && !strings.Contains(source, "$(")
	return !ours && !call && len(source) <= longest
}
