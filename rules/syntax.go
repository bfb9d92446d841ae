package rules

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	kubectlyaml "sigs.k8s.io/yaml"
)

// checkCharacters finds what YAML refuses without saying where.
func checkCharacters(name string, content []byte) *Error {
	for i := 0; i < len(content); {
		char, size := utf8.DecodeRune(content[i:])
		invalid := char == utf8.RuneError && size == 1
		if invalid || unicode.IsControl(char) && !isBlank(char) {
			at := place{newText(name, string(content[:i]), nil), utf8.RuneCount(content[:i])}
			err := at.errorf("the control character %U is not allowed in YAML", char)
			if invalid || char == 0 {
				err = at.errorf("the file is not UTF-8 text: it holds the byte 0x%02x", content[i]).suggest("save it as UTF-8")
			}
			return err
		}
		i += size
	}
	return nil
}

var (
	yamlError     = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	// The parser counts the lines of these messages from 0, and of all others from 1.
	countsFromZero = regexp.MustCompile(`^(did not find expected (key|node content|'-'|','|<)|found (undefined tag|incompatible|duplicate))`)
)

// syntaxError places a YAML error, and names its cause if it is a usual one. The
// parser that gives nodes reports the line where the enclosing block begins, so
// the line comes from kubectl's parser, which reports that of the mistake.
func syntaxError(t *text, from, to int, err error) *Error {
	if _, precise := kubectlyaml.YAMLToJSON([]byte(strings.Join(t.lines[from:to], ""))); precise != nil && yamlError.MatchString(precise.Error()) {
		err = precise
	}
	line, problem := from+1, err.Error()
	if parts := yamlError.FindStringSubmatch(problem); parts != nil {
		problem = parts[2]
		if number, err := strconv.Atoi(parts[1]); err == nil {
			line = from + number
			if countsFromZero.MatchString(problem) {
				line++
			}
		}
	}
	line = min(line, to)
	if name := unknownAnchor.FindStringSubmatch(problem); name != nil {
		for line < to && !strings.Contains(t.line(line), "*"+name[1]) {
			line++
		}
	}
	if strings.HasPrefix(problem, "exceeded max depth") {
		return t.at(line, 1).errorf("values are nested more than %d levels deep, which is the limit", maxNesting)
	}
	if cause := openQuote(t, from+1, line); cause != nil {
		return cause
	}
	// A line that has stopped being a key runs on, and fails only in the next.
	for _, suspect := range []int{line, line - 1} {
		if cause := usualCause(t, suspect); cause != nil && (suspect == line || slices.Contains([]string{noBreakSpace, goTemplate, tightColon}, cause.Message)) {
			return cause
		}
	}
	at := t.at(line, indentation(t.line(line))+1)
	if above := keyAndValue.FindStringSubmatch(t.line(line - 1)); above != nil && indentation(t.line(line)) > len(above[1]) {
		return at.errorf("this line is indented more than line %d, whose key has its value already", t.at(line-1, 1).position().Line).
			suggest("line up the keys of one map")
	}
	mistake := at.errorf("invalid YAML: %s", problem)
	if problem == "did not find expected key" || problem == "did not find expected '-' indicator" {
		return mistake.suggest("check its indentation: the keys of one map line up, and so do the dashes of one list")
	}
	return mistake
}

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// In these, the first group is what stands before the key.
var (
	keyAndValue = regexp.MustCompile(`^([ -]*)[^ "'#]+: +[^ #|>&\[{]`)
	keyAndQuote = regexp.MustCompile(`^([ -]*)[^ "'#]+: +("(?:[^"\\]|\\.)*|'[^']*)$`)
)

// openQuote finds, among some lines, a value whose quote is still open where its indentation says that it has ended.
// YAML reads on to the next quote, and fails only there.
func openQuote(t *text, first, last int) *Error {
	for number := first; number <= last; number++ {
		line := t.line(number)
		if match := keyAndQuote.FindStringSubmatchIndex(line); match != nil && indentation(t.line(number+1)) <= match[3] {
			return t.at(number, utf8.RuneCountInString(line[:match[4]])+1).errorf("this quote is not closed")
		}
	}
	return nil
}

const (
	colonInValue = `YAML reads ": " in an unquoted value as the end of a key`
	tightColon   = "YAML needs a space after the colon of a key"
	goTemplate   = "this is a line of a Go template, and rules are not rendered as one"
	noBreakSpace = "this is a no-break space, as web pages have, and YAML reads it as text"
)

// yamlTraps lists the usual ways in which a line stops being YAML. The group
// of each pattern is where the caret goes.
var yamlTraps = []struct {
	pattern             *regexp.Regexp
	message, suggestion string
}{
	{
		regexp.MustCompile("^(```)"),
		"this is the fence of a Markdown code block, not YAML", "remove the line",
	},
	{
		regexp.MustCompile(`^[ -]*(?:[^ "']+:)?(\x{a0})`),
		noBreakSpace, "replace it with a plain space",
	},
	{
		regexp.MustCompile(`^ *(\{\{)-? *(?:if|else|end|range|with|include|toYaml)\b`),
		goTemplate, "use when or forEach on the action; a field whose ${…} is nil is left out",
	},
	{
		regexp.MustCompile(`^ *(\t)`),
		"YAML does not allow a tab in indentation", "indent with spaces",
	},
	{
		regexp.MustCompile(`^[ -]*(?:[^ "']+: +)?[\[{](?:[^"']|"[^"]*"|'[^']*')*?(\$\{)`),
		"inside { } or [ ], YAML reads the brace of ${ as its own", "put the value in quotes",
	},
	{
		regexp.MustCompile(`^[ -]*[^ "']+: +(![^!])`),
		"YAML reads ! as the start of a tag", "put the whole value in quotes",
	},
	{
		regexp.MustCompile(`^[ -]*[^ "']+: +[^ "'\[{|>#][^#]*?(:)(?: |$)`),
		colonInValue, "put the whole value in quotes",
	},
	{
		regexp.MustCompile(`^[ -]*[^ "']+: +(?:"[^"]*"|'[^']*'|\[[^\[\]]*\]) *([^ #,])`),
		"YAML ends the value at its closing quote or bracket", "put the whole value in quotes of the other kind",
	},
	{
		regexp.MustCompile(`^[ -]*[A-Za-z]+(:)[^ /:][^:]*$`),
		tightColon, "add one",
	},
	{
		regexp.MustCompile(`^[ -]*(?:[^ "']+: +)?(\*)(?:[ ./]|$)`),
		"YAML reads * as the start of an alias", "put the value in quotes",
	},
}

func usualCause(t *text, number int) *Error {
	line := t.line(number)
	for _, trap := range yamlTraps {
		if match := trap.pattern.FindStringSubmatchIndex(line); match != nil {
			column := utf8.RuneCountInString(line[:match[2]]) + 1
			return t.at(number, column).errorf("%s", trap.message).suggest(trap.suggestion)
		}
	}
	return nil
}
