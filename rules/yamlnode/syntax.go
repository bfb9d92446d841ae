package yamlnode

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	kubectlyaml "sigs.k8s.io/yaml"
)

// checkCharacters finds invalid UTF-8 and control characters, which the YAML parser rejects without a position.
func checkCharacters(name string, content []byte) *Error {
	for i := 0; i < len(content); {
		char, size := utf8.DecodeRune(content[i:])
		invalid := char == utf8.RuneError && size == 1
		if invalid || unicode.IsControl(char) && !isBlank(char) {
			at := Cursor{text: newText(name, string(content[:i]), nil), index: utf8.RuneCount(content[:i])}
			err := at.Errorf("the control character %U is not allowed in YAML", char)
			if invalid || char == 0 {
				err = at.Errorf("the file is not UTF-8 text: it holds the byte 0x%02x", content[i]).Suggest("save it as UTF-8")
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
	countsFromZero = regexp.MustCompile(
		`^(did not find expected (key|node content|'-'|','|<)|found (undefined tag|incompatible|duplicate))`,
	)
)

// syntaxError converts a parser error into an Error with a position, and names the cause if it is a common one.
func syntaxError(t *text, from, to int, err error) *Error {
	line, problem := locateSyntaxError(t, from, to, err)
	if strings.HasPrefix(problem, "exceeded max depth") {
		return t.at(line, 1).Errorf("values are nested more than %d levels deep, which is the limit", maxNesting)
	}
	if cause := openQuote(t, from+1, line); cause != nil {
		return cause
	}
	if cause := usualCause(t, line); cause != nil {
		return cause
	}
	// If a line is not recognized as a key, it continues as a scalar and the parser fails only on the next line.
	failsOnNextLine := []string{noBreakSpace, goTemplate, tightColon}
	if cause := usualCause(t, line-1); cause != nil && slices.Contains(failsOnNextLine, cause.Message) {
		return cause
	}
	at := t.at(line, indentation(t.line(line))+1)
	above := keyAndValue.FindStringSubmatch(t.line(line - 1))
	if above != nil && indentation(t.line(line)) > len(above[1]) {
		previous := t.at(line-1, 1).Position().Line
		return at.Errorf("this line is indented more than line %d, whose key has its value already", previous).
			Suggest("line up the keys of one map")
	}
	invalid := at.Errorf("invalid YAML: %s", problem)
	if problem == "did not find expected key" || problem == "did not find expected '-' indicator" {
		return invalid.Suggest("check its indentation: the keys of one map line up, and so do the dashes of one list")
	}
	return invalid
}

// locateSyntaxError returns the line and the message of a parser error. yaml.v3 reports the line where the enclosing
// block begins, so the text is parsed again with kubectl's parser, which reports the line of the error itself.
func locateSyntaxError(t *text, from, to int, err error) (line int, problem string) {
	_, precise := kubectlyaml.YAMLToJSON([]byte(strings.Join(t.lines[from:to], "")))
	if precise != nil && yamlError.MatchString(precise.Error()) {
		err = precise
	}
	line = from + 1
	problem = err.Error()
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
	return line, problem
}

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// In these patterns, the first group matches the indentation and dashes before the key.
var (
	keyAndValue = regexp.MustCompile(`^([ -]*)[^ "'#]+: +[^ #|>&\[{]`)
	keyAndQuote = regexp.MustCompile(`^([ -]*)[^ "'#]+: +("(?:[^"\\]|\\.)*|'[^']*)$`)
)

// openQuote finds a quoted value in the given lines that is still open where the indentation shows that it has ended.
// The parser reads on to the next quote, and reports the error only there.
func openQuote(t *text, first, last int) *Error {
	for number := first; number <= last; number++ {
		line := t.line(number)
		match := keyAndQuote.FindStringSubmatchIndex(line)
		if match != nil && indentation(t.line(number+1)) <= match[3] {
			return t.at(number, utf8.RuneCountInString(line[:match[4]])+1).Errorf("this quote is not closed")
		}
	}
	return nil
}

const (
	// ColonInValue is the message for an unquoted value that contains ": ".
	ColonInValue = `YAML reads ": " in an unquoted value as the end of a key`
	tightColon   = "YAML needs a space after the colon of a key"
	goTemplate   = "this is a line of a Go template, and rules are not rendered as one"
	noBreakSpace = "this is a no-break space, as web pages have, and YAML reads it as text"
)

// commonErrors lists common causes of YAML syntax errors. The group in each pattern marks the error's column.
var commonErrors = []struct {
	pattern             *regexp.Regexp
	message, suggestion string
}{
	{
		pattern:    regexp.MustCompile("^(```)"),
		message:    "this is the fence of a Markdown code block, not YAML",
		suggestion: "remove the line",
	},
	{
		pattern:    regexp.MustCompile(`^[ -]*(?:[^ "']+:)?(\x{a0})`),
		message:    noBreakSpace,
		suggestion: "replace it with a plain space",
	},
	{
		pattern:    regexp.MustCompile(`^ *(\{\{)-? *(?:if|else|end|range|with|include|toYaml)\b`),
		message:    goTemplate,
		suggestion: "use when or forEach on the action; a field whose ${…} is nil is left out",
	},
	{
		pattern:    regexp.MustCompile(`^ *(\t)`),
		message:    "YAML does not allow a tab in indentation",
		suggestion: "indent with spaces",
	},
	{
		pattern:    regexp.MustCompile(`^[ -]*(?:[^ "']+: +)?[\[{](?:[^"']|"[^"]*"|'[^']*')*?(\$\{)`),
		message:    "inside { } or [ ], YAML reads the brace of ${ as its own",
		suggestion: "put the value in quotes",
	},
	{
		pattern:    regexp.MustCompile(`^[ -]*[^ "']+: +(![^!])`),
		message:    "YAML reads ! as the start of a tag",
		suggestion: "put the whole value in quotes",
	},
	{
		pattern:    regexp.MustCompile(`^[ -]*[^ "']+: +[^ "'\[{|>#][^#]*?(:)(?: |$)`),
		message:    ColonInValue,
		suggestion: "put the whole value in quotes",
	},
	{
		pattern:    regexp.MustCompile(`^[ -]*[^ "']+: +(?:"[^"]*"|'[^']*'|\[[^\[\]]*\]) *([^ #,])`),
		message:    "YAML ends the value at its closing quote or bracket",
		suggestion: "put the whole value in quotes of the other kind",
	},
	{
		pattern:    regexp.MustCompile(`^[ -]*[A-Za-z]+(:)[^ /:][^:]*$`),
		message:    tightColon,
		suggestion: "add one",
	},
	{
		pattern:    regexp.MustCompile(`^[ -]*(?:[^ "']+: +)?(\*)(?:[ ./]|$)`),
		message:    "YAML reads * as the start of an alias",
		suggestion: "put the value in quotes",
	},
}

func usualCause(t *text, number int) *Error {
	line := t.line(number)
	for _, trap := range commonErrors {
		if match := trap.pattern.FindStringSubmatchIndex(line); match != nil {
			column := utf8.RuneCountInString(line[:match[2]]) + 1
			return t.at(number, column).Errorf("%s", trap.message).Suggest(trap.suggestion)
		}
	}
	return nil
}
