package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/rules"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/lint"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/template"
)

func newEvalCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "eval EXPRESSION [KIND/NAME]",
		Short: "Try an expression on an object",
		Long: `Print the value of an expression, or of a text that holds ${expression}. The variable object is
an object of the cluster, or the manifest in --file, as a rule would see it. With --old, the
variable old and the function changed work too. There are no look-ups, vars or actions; explain
shows those of a rule.

A field that the object's schema rules out is a mistake, as it is in a rule.`,
		Example: `  # On an object of the cluster.
  windvane eval 'map(object.spec.template.spec.containers, .image)' deployment/web -n shop

  # On a file, at another time.
  windvane eval 'elapsed(object.metadata.creationTimestamp, "7d")' -f pod.yaml --now 2030-01-01T00:00:00Z`,
		Args: cobra.MatchAll(takes(1, 2), func(cmd *cobra.Command, args []string) error { return objectArgs(cmd, args[1:]) }),
	}
	file := cmd.Flags().StringP("file", "f", "", "the `file` that holds object, or - for the standard input")
	old := cmd.Flags().String("old", "", "the `file` that holds old")
	now := cmd.Flags().Time("now", time.Time{}, []string{time.RFC3339}, "the `time` of the pass, in RFC 3339 (default the present)")
	format := addOutputFlag(cmd, "yaml", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		trial := trial{source: args[0], values: expression.Values{}, now: cmp.Or(*now, time.Now())}
		switch {
		case len(args) > 1 && *file != "":
			return usageError{errors.New("give KIND/NAME or --file, not both")}
		case len(args) > 1:
			err = trial.fetch(cmd, c, args[1])
		case *file != "":
			err = trial.read(cmd, "object", *file)
		}
		if err == nil && *old != "" {
			err = trial.read(cmd, "old", *old)
		}
		if err != nil {
			return err
		}
		compiled, mistakes := trial.compile()
		if len(mistakes) > 0 {
			printErrors(cmd.ErrOrStderr(), mistakes)
			return errFindings
		}
		value, err := compiled.Render(expression.NewEnv(trial.values, trial.now))
		if err != nil {
			return err
		}
		if format.json() {
			return printJSON(cmd.OutOrStdout(), value)
		}
		return printYAML(cmd.OutOrStdout(), value)
	}
	return cmd
}

// trial is an expression and what it is tried on.
type trial struct {
	source string
	values expression.Values
	now    time.Time
	kind   string
	schema *openapi.Schema
}

func (t *trial) fetch(cmd *cobra.Command, c *connection, argument string) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	request, err := c.locate(cmd.Context(), client, argument)
	if err != nil {
		return err
	}
	body, err := client.Do(cmd.Context(), request)
	if err != nil {
		return err
	}
	found, err := object.Decode("", request.Resource.Kind, body, object.Whole())
	if err != nil {
		return err
	}
	t.values["object"], t.kind = found.Value(), found.Kind.Kind
	t.schema, err = client.Schema(cmd.Context(), found.Kind)
	return err
}

func (t *trial) read(cmd *cobra.Command, variable, path string) error {
	files, err := readPaths(cmd, []string{path})
	if err != nil {
		return err
	}
	set := rules.Load(files...)
	if mistakes := set.Errors(); len(mistakes) > 0 {
		return mistakes[0]
	}
	if len(set.Others) != 1 {
		return fmt.Errorf("%s holds %s, and eval takes one", path, counted(len(set.Others), "object"))
	}
	if doubts := set.Others[0].Errors; len(doubts) > 0 {
		return doubts[0]
	}
	found, err := object.FromValue("", set.Others[0].Value)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if t.values[variable] = found.Value(); t.kind == "" {
		t.kind = found.Kind.Kind
		t.schema, _, _ = openapi.Builtin(found.Kind)
	}
	return nil
}

func (t *trial) compile() (compiled *template.Template, mistakes []*rules.Error) {
	scope := &expression.Scope{Refused: map[string]string{
		"object": "there is no object: name one as KIND/NAME, or with --file",
		"old":    "there is no old: name its file with --old",
	}}
	for variable := range t.values {
		scope.Variables = append(scope.Variables, variable)
		delete(scope.Refused, variable)
	}
	// A bare expression may hold ${ inside a string.
	e, err := expression.Compile(t.source, scope)
	if err == nil {
		compiled = template.FromExpression(e)
	} else if problem, ok := errors.AsType[*expression.Error](err); ok && !strings.Contains(t.source, "${") {
		return nil, []*rules.Error{t.mistake(problem.Offset, problem.Message, problem.Suggestion)}
	} else {
		var problems []*template.Error
		compiled, problems = template.Compile(t.source, scope, template.Options{})
		for _, problem := range problems {
			mistakes = append(mistakes, t.mistake(problem.Offset, problem.Message, problem.Suggestion))
		}
	}
	for site, e := range compiled.Expressions() {
		for _, problem := range lint.Expression(e, t.kind, t.schema) {
			mistakes = append(mistakes, t.mistake(site.Offset+problem.Offset, problem.Message, problem.Suggestion))
		}
	}
	return compiled, mistakes
}

func (t *trial) mistake(offset int, message, suggestion string) *rules.Error {
	before := t.source[:min(offset, len(t.source))]
	start := strings.LastIndexByte(before, '\n') + 1
	line, _, _ := strings.Cut(t.source[start:], "\n")
	position := rules.Position{File: "<expression>", Line: strings.Count(before, "\n") + 1, Column: len([]rune(before[start:])) + 1}
	return &rules.Error{Position: position, Message: message, Suggestion: suggestion, LineText: line}
}
