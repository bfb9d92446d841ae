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

// Compile checks a value against the scope. It returns the template, or else every error.
func Compile(value any, scope *expression.Scope, options Options) (*Template, []*Error) {
	if scope == nil {
		scope = &expression.Scope{}
	}
	c := &compiler{scope: scope, options: options}
	t := c.compile(value, nil, topPlace(options).forKind(value))
	if len(c.errors) > 0 {
		return nil, c.errors
	}
	return t, nil
}

type compiler struct {
	scope   *expression.Scope
	options Options
	errors  []*Error
}

func (c *compiler) fail(at Site, message, suggestion string) {
	c.errors = append(c.errors, &Error{at, message, suggestion})
}

func (c *compiler) compile(value any, path []string, at place) *Template {
	t := &Template{path: path, place: at}
	below := func(key string) []string { return append(slices.Clip(path), key) }
	switch value := value.(type) {
	case string:
		c.compileString(t, value, false)
	case []any:
		t.form = formList
		for i, item := range value {
			t.children = append(t.children, c.compile(item, below(strconv.Itoa(i)), at.item()))
		}
		c.share(t)
	case map[string]any:
		t.form = formMap
		for _, name := range slices.Sorted(maps.Keys(value)) {
			key := &Template{path: below(name)}
			c.compileString(key, name, true)
			t.keys = append(t.keys, key)
			t.children = append(t.children, c.compile(value[name], key.path, at.field(name)))
		}
		c.share(t)
	default:
		c.compileScalar(t, value)
	}
	return t
}

func (c *compiler) compileScalar(t *Template, value any) {
	t.constant, t.value = true, value
	if value == nil && t.place.guarded {
		c.fail(Site{Path: t.path}, "this has no value, and leaving it out would widen what it applies to", "give it a value or remove it")
	}
	if value == nil || !t.place.wantsText() {
		return
	}
	text, _ := jsonvalue.Text(value)
	t.value = text
	if c.options.Spelling == nil {
		return
	}
	if written := c.options.Spelling(t.path); !strings.EqualFold(written, text) {
		c.fail(Site{Path: t.path}, fmt.Sprintf("Kubernetes wants text here, and YAML reads %s as %s", written, text), "put it in quotes")
	}
}

// share renders a list or map that holds no expression once, for every result to share.
func (c *compiler) share(t *Template) {
	varies := func(t *Template) bool { return !t.constant }
	if slices.ContainsFunc(t.children, varies) || slices.ContainsFunc(t.keys, varies) {
		return
	}
	value, err := t.Render(nil)
	if err != nil {
		c.fail(Site{Path: t.path}, err.Error(), "")
	}
	t.constant, t.value = true, value
}

func (c *compiler) compileString(t *Template, text string, inKey bool) {
	t.pieces = c.split(text, Site{Path: t.path, InKey: inKey})
	switch {
	case len(t.pieces) == 0:
		t.constant, t.value = true, ""
	case len(t.pieces) > 1:
		t.form = formText
	case t.pieces[0].expression == nil:
		t.constant, t.value = true, t.pieces[0].text
	default:
		t.form = formValue
		if options := c.options; options.Var != nil && t.place != (place{}) {
			t.guards = sync.OnceValue(func() []guard { return findGuards(t, options) })
		}
	}
}

// foreignBraces finds a path of ours in the brackets of another template language.
var foreignBraces = regexp.MustCompile(`(\{\{|\$\()-? *\.?((?:object|related)(?:\.\w+)+)`)

// split cuts a string into literal text and expressions.
func (c *compiler) split(text string, site Site) []piece {
	var pieces []piece
	var literal strings.Builder
	flush := func() {
		if literal.Len() > 0 {
			pieces = append(pieces, piece{text: literal.String()})
			literal.Reset()
		}
	}
	rest := text
	for {
		before, after, found := strings.Cut(rest, "${")
		literal.WriteString(before)
		if at := foreignBraces.FindStringSubmatchIndex(before); at != nil {
			site.Offset = len(text) - len(rest) + at[0]
			c.fail(site, "this would stay as it is written, because an expression goes in ${ }",
				fmt.Sprintf(`write ${%s}; for the literal text, begin it with ${%q}`, before[at[4]:at[5]], before[at[2]:at[3]]))
		}
		if !found {
			break
		}
		if rest = after; strings.HasSuffix(before, "$") {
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
		if e := c.compileExpression(after[:end], site, len(text) > end+len("${}")); e != nil {
			pieces = append(pieces, piece{expression: e, offset: site.Offset})
		}
		rest = after[end+1:]
	}
	flush()
	return pieces
}

func (c *compiler) compileExpression(source string, site Site, inText bool) *expression.Expression {
	escape := fmt.Sprintf("for a literal ${%s}, write $${%[1]s}", source)
	if _, err := strconv.ParseUint(source, 10, 8); err == nil && inText {
		c.fail(site, fmt.Sprintf("${%s} would only give %[1]s", source), escape)
		return nil
	}
	e, err := expression.Compile(source, c.scope)
	if problem, ok := errors.AsType[*expression.Error](err); ok {
		suggestion := problem.Suggestion
		if c.foreign(source) {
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

// foreign reports whether source may be meant for another program, as in a script: it is short, and uses no function
// and none of our names.
func (c *compiler) foreign(source string) bool {
	const longest = 80
	words := strings.FieldsFunc(source, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
	ours := slices.ContainsFunc(words, func(word string) bool {
		_, root := c.scope.Members[word]
		return root || slices.Contains(c.scope.Variables, word)
	})
	call := strings.Contains(source, "(") && !strings.Contains(source, "$(")
	return !ours && !call && len(source) <= longest
}
