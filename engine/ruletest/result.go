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

// Result is the outcome of one test.
type Result struct {
	Name    string  `json:"name"`
	File    string  `json:"file"`
	Passed  bool    `json:"passed"`
	Seconds float64 `json:"seconds"`
	// Failures are those of the first step that failed, and of the clean-up.
	Failures []Failure `json:"failures,omitempty"`
	// Activity is a log of what the rules did in that step.
	Activity []string `json:"activity,omitempty"`
}

// Failure is one unmet expectation, or one error in running a test.
type Failure struct {
	// Step starts at 1. It is zero for a failure outside the steps.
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

// result runs the test through play, and times it.
func (t *Test) result(play func(*journal) []Failure) Result {
	began := time.Now()
	j := newJournal()
	result := Result{Name: t.Name, File: t.Position.File, Failures: play(j)}
	result.Passed = len(result.Failures) == 0
	if !result.Passed && result.Failures[0].Step > 0 {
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
		if f.Diff != "" {
			first += " (- expected, + found)"
		}
		fmt.Fprintf(&text, "%s: %s\n", rules.Position{File: f.File, Line: f.Line, Column: f.Column}, first)
		indent(rest)
		indent(f.Diff)
	}
	if len(r.Activity) > 0 {
		text.WriteString("what the rules did in this step:\n")
		indent(strings.Join(r.Activity, "\n"))
	}
	return text.String()
}

// WriteJUnit writes results as JUnit XML, which CI systems display. Each load error counts as a failed test.
func WriteJUnit(w io.Writer, results []Result, loadErrors []*rules.Error) error {
	for _, loadError := range loadErrors {
		failure := failureAt(loadError.Position, "%s\n%s", loadError.Message, loadError.Suggestion)
		results = append(
			slices.Clip(results),
			Result{Name: loadError.String(), File: loadError.File, Failures: []Failure{failure}},
		)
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
	type testSuite struct {
		Name     string     `xml:"name,attr"`
		Tests    int        `xml:"tests,attr"`
		Failures int        `xml:"failures,attr"`
		Cases    []testCase `xml:"testcase"`
	}
	type report struct {
		XMLName xml.Name  `xml:"testsuites"`
		Suite   testSuite `xml:"testsuite"`
	}
	suite := testSuite{Name: "windvane", Tests: len(results)}
	for _, r := range results {
		c := testCase{Name: r.Name, Class: r.File, File: r.File, Seconds: fmt.Sprintf("%.3f", r.Seconds)}
		if !r.Passed {
			suite.Failures++
			c.Failure = &failure{Message: r.Failures[0].Message, Details: r.Details()}
		}
		suite.Cases = append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(report{Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
