package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/rules/expression"
	"windvane.dev/windvane/rules/openapi"
	"windvane.dev/windvane/rules/trial"
)

func newEvalCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "eval EXPRESSION [KIND/NAME]",
		Short: "Try an expression on an object",
		Long: `Print the value of an expression, or of a text that holds ${expression}. The variable object is
an object of the cluster, or the manifest in --file, as a rule would see it. With --old, the
variable old and the function changed work too.

With --rule or --rules, it can read the vars, related and actions that a rule has for KIND/NAME.
The rule is found as by explain, and no action runs. Secret values are printed if you ask for them.

A field that the object's schema rules out is an error, as it is in a rule.`,
		Example: `  # On an object of the cluster.
  windvane eval 'map(object.spec.template.spec.containers, .image)' deployment/web -n shop

  # With the look-ups of a rule.
  windvane eval related.settings.data site/shop -n web --rules site.yaml

  # On a file, at another time.
  windvane eval 'elapsed(object.metadata.creationTimestamp, "7d")' -f pod.yaml --now 2030-01-01T00:00:00Z`,
		Args: cobra.MatchAll(argCount(1, 2), func(cmd *cobra.Command, args []string) error {
			return objectArgs(cmd, args[1:])
		}),
	}
	e := evalOptions{ruleFlags: addRuleFlags(cmd), format: addOutputFlag(cmd, "yaml", "json")}
	flags := cmd.Flags()
	flags.StringVarP(&e.file, "file", "f", "", "the `file` that holds object, or - for the standard input")
	flags.StringVar(&e.old, "old", "", "the `file` that holds old")
	flags.StringVar(&e.rule, "rule", "", "the `name` of a rule (default the one of --rules that watches the kind)")
	flags.TimeVar(&e.in.Now, "now", time.Time{}, []string{time.RFC3339},
		"the `time` of the pass, in RFC 3339 (default the present)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return e.run(cmd, c, args) }
	return cmd
}

// evalOptions holds the flags of eval, and the object, schema and rule that they select.
type evalOptions struct {
	file, old, rule string
	ruleFlags       *ruleFlags
	format          *output

	trial.Subject
	in  plan.Instance
	ref object.Ref
	// statusless is true for a kind that has no status subresource.
	statusless map[schema.GroupVersionKind]bool
}

func (e *evalOptions) run(cmd *cobra.Command, c *connection, args []string) error {
	namesObject := len(args) > 1
	switch {
	case namesObject && e.file != "":
		return usagef("give KIND/NAME or --file, not both")
	case e.hasRule() && (!namesObject || e.old != ""):
		return usagef("--rule and --rules need KIND/NAME, and take neither --file nor --old")
	case !e.hasRule() && anyChanged(cmd, "instance", "instance-namespace"):
		return usagef("--instance and --instance-namespace need --rule or --rules")
	}
	e.Values = expression.Values{}
	e.in.Now = cmp.Or(e.in.Now, time.Now())
	if namesObject {
		if err := e.fetch(cmd, c, args[1]); err != nil {
			return err
		}
	}
	if err := cmp.Or(e.read(cmd, "object", e.file), e.read(cmd, "old", e.old)); err != nil {
		return err
	}
	value, err := e.evaluate(cmd, args[0])
	if err != nil {
		return err
	}
	if e.format.json() {
		return printJSON(cmd.OutOrStdout(), value)
	}
	return printYAML(cmd.OutOrStdout(), value)
}

func (e *evalOptions) hasRule() bool { return e.rule != "" || e.ruleFlags.paths != nil }

// fetch reads the object from the cluster, and loads the rule if the flags ask for one.
func (e *evalOptions) fetch(cmd *cobra.Command, c *connection, argument string) (err error) {
	if e.in.Client, err = c.client(); err != nil {
		return err
	}
	found, resource, err := c.get(cmd.Context(), e.in.Client, argument)
	if err != nil {
		return err
	}
	e.Values["object"] = found.Value()
	e.Kind, e.ref = found.Kind.Kind, found.Ref
	e.statusless = map[schema.GroupVersionKind]bool{found.Kind: !resource.HasStatus}
	if e.hasRule() {
		all, err := e.ruleFlags.load(cmd, c, &e.in, found)
		if err != nil {
			return err
		}
		if e.Rule, err = plan.Choose(all, e.rule, e.ref); err != nil {
			return err
		}
		// The rule may watch a different version from the API server's preferred one.
		e.ref.Kind = e.Rule.SourceOf(e.ref.Kind.GroupKind()).Kind
	}
	e.Schema, err = e.in.Client.Schema(cmd.Context(), e.ref.Kind)
	return err
}

// read sets a variable to the manifest in a file. It does nothing if path is empty.
func (e *evalOptions) read(cmd *cobra.Command, variable, path string) error {
	if path == "" {
		return nil
	}
	found, err := readObject(cmd, path)
	if err != nil {
		return err
	}
	e.Values[variable] = found.Value()
	if e.Kind == "" {
		e.Kind = found.Kind.Kind
		e.Schema, _, _ = openapi.Builtin(found.Kind)
	}
	return nil
}

func (e *evalOptions) evaluate(cmd *cobra.Command, source string) (any, error) {
	compiled, errs := e.Compile(source)
	if err := failOnErrors(cmd, errs); err != nil {
		return nil, err
	}
	if e.Rule != nil {
		return plan.Evaluate(cmd.Context(), e.in, e.Rule, e.ref, compiled)
	}
	return compiled.Render(trial.Env(e.Values, e.in.Now, e.statusless))
}
