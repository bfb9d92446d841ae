package ruletest

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"windvane.dev/windvane/rules"
)

// Result is how a test went.
type Result struct {
	Name    string  `json:"name"`
	File    string  `json:"file"`
	Passed  bool    `json:"passed"`
	Seconds float64 `json:"seconds"`
	// Failures are those of the first step that failed, and of the clean-up.
	Failures []Failure `json:"failures,omitempty"`
	// Activity is what the rules did in that step.
	Activity []string `json:"activity,omitempty"`
}

// Failure is one thing that is not as a test says.
type Failure struct {
	// Step counts from 1. It is zero outside the steps.
	Step     int    `json:"step,omitempty"`
	StepName string `json:"stepName,omitempty"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Column   int    `json:"column"`
	Message  string `json:"message"`
	// Diff marks what was expected with "-", and what was found with "+".
	Diff string `json:"diff,omitempty"`
}

func failureAt(at rules.Position, format string, args ...any) Failure {
	return Failure{File: at.File, Line: at.Line, Column: at.Column, Message: fmt.Sprintf(format, args...)}
}

// result times one playing of the test.
func (t *Test) result(play func(*journal) []Failure) Result {
	began, j := time.Now(), newJournal()
	result := Result{Name: t.Name, File: t.Position.File, Failures: play(j)}
	if result.Passed = len(result.Failures) == 0; !result.Passed && result.Failures[0].Step > 0 {
		result.Activity = j.lastActivity()
	}
	result.Seconds = time.Since(began).Round(time.Millisecond).Seconds()
	return result
}

// Details describes the failures for people. It is empty if the test passed.
func (r Result) Details() string {
	var text strings.Builder
	indent := func(lines string) {
		for line := range strings.Lines(lines) {
			text.WriteString("    " + strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	for i, f := range r.Failures {
		if i == 0 && f.Step > 0 {
			text.WriteString(strings.TrimSuffix(fmt.Sprintf("step %d: %s", f.Step, f.StepName), ": ") + "\n")
		}
		first, rest, _ := strings.Cut(f.Message, "\n")
		fmt.Fprintf(&text, "%s: %s", rules.Position{File: f.File, Line: f.Line, Column: f.Column}, first)
		if f.Diff != "" {
			text.WriteString(" (- expected, + found)")
		}
		text.WriteString("\n")
		indent(rest)
		indent(f.Diff)
	}
	if len(r.Activity) > 0 {
		text.WriteString("what the rules did in this step:\n")
		indent(strings.Join(r.Activity, "\n"))
	}
	return text.String()
}

// WriteJUnit writes results in the XML format that CI systems show. Each mistake in a file counts as a failed test.
func WriteJUnit(w io.Writer, results []Result, mistakes []*rules.Error) error {
	for _, mistake := range mistakes {
		failure := failureAt(mistake.Position, "%s\n%s", mistake.Message, mistake.Suggestion)
		results = append(slices.Clip(results), Result{Name: mistake.String(), File: mistake.File, Failures: []Failure{failure}})
	}
	type failure struct {
		Message string `xml:"message,attr"`
		Details string `xml:",chardata"`
	}
	type testCase struct {
		Name    string   `xml:"name,attr"`
		Class   string   `xml:"classname,attr"`
		File    string   `xml:"file,attr"`
		Seconds string   `xml:"time,attr"`
		Failure *failure `xml:"failure"`
	}
	var report struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   struct {
			Name     string     `xml:"name,attr"`
			Tests    int        `xml:"tests,attr"`
			Failures int        `xml:"failures,attr"`
			Cases    []testCase `xml:"testcase"`
		} `xml:"testsuite"`
	}
	suite := &report.Suite
	suite.Name, suite.Tests = "windvane", len(results)
	for _, r := range results {
		c := testCase{Name: r.Name, Class: r.File, File: r.File, Seconds: fmt.Sprintf("%.3f", r.Seconds)}
		if !r.Passed {
			suite.Failures++
			c.Failure = &failure{r.Failures[0].Message, r.Details()}
		}
		suite.Cases = append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(report, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
