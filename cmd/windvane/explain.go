package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/plan"
	"windvane.dev/windvane/rules"
)

// maxFact is how many characters of a value the text of explain shows.
const maxFact = 200

func newExplainCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "explain KIND/NAME",
		SuggestFor: []string{"describe"},
		Short:      "Say what each rule makes of an object, and why",
		Long: `Make one pass of each rule over an object, and show its selector and match with the values that
decided them, each look-up, the outcome of each action, and the next wake-up. Nothing is written,
and no request of a rule is sent. Secret values are masked.

The rules are those of --rules, or else those that the instance runs, from its ledger. Everything
is read with your rights. KIND is written as for kubectl: deployment, deploy, deployments.apps.`,
		Example: `  # Why does the Helm release wv in the namespace ops do nothing for this Site?
  windvane explain site/shop -n web --instance wv --instance-namespace ops

  # Would this rule match it?
  windvane explain site/shop -n web --rules site.yaml`,
		Args: cobra.MatchAll(takes(1, 1), objectArgs),
	}
	var home string
	paths := cmd.Flags().StringArray("rules", nil, "a `path` to a file or folder of rules (default the instance's)")
	cmd.Flags().Var(checkedText{&home, validation.IsDNS1123Label}, "instance-namespace", "the `namespace` of the instance (default that of -n, or else the context's)")
	instance, format := addInstanceFlag(cmd), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		in := plan.Instance{Name: *instance, Now: time.Now()}
		if in.Client, err = c.client(); err != nil {
			return err
		}
		o, err := c.read(cmd.Context(), in.Client, args[0])
		if err != nil {
			return err
		}
		homes := []string{home}
		if home == "" {
			// A local run keeps its ledger in the context's namespace, wherever its objects are.
			homes = slices.Compact([]string{c.namespace(), c.contextNamespace()})
		}
		all, err := rulesToExplain(cmd, &in, homes, *paths)
		if err != nil {
			return err
		}
		explanation, err := plan.Explain(cmd.Context(), in, all, o)
		if err != nil {
			return err
		}
		if format.json() {
			return printJSON(cmd.OutOrStdout(), explanation)
		}
		return printReport(cmd.OutOrStdout(), func(r *report) { r.explanation(explanation, in.Now) })
	}
	return cmd
}

// read gives the metadata of the object that an argument of the form KIND/NAME names.
func (c *connection) read(ctx context.Context, client *kube.Client, argument string) (*object.Object, error) {
	request, err := c.locate(ctx, client, argument)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", refOf(request), err)
	}
	return object.Decode("", request.Resource.Kind, response, object.Projection{})
}

// findLedger takes the first of some namespaces in which the instance has run, or else the very first.
func findLedger(ctx context.Context, in *plan.Instance, homes []string) (err error) {
	for i, home := range homes {
		there := *in
		var failure error
		there.Namespace = home
		if there.Ledger, failure = ledger.Open(ctx, in.Client, home, in.Name); i == 0 || there.HasRun() {
			*in, err = there, failure
		}
		if in.HasRun() {
			break
		}
	}
	return err
}

// rulesToExplain opens the instance's ledger, which rules from files can do without.
func rulesToExplain(cmd *cobra.Command, in *plan.Instance, homes, paths []string) ([]*rules.Rule, error) {
	err := findLedger(cmd.Context(), in, homes)
	if _, denied := errors.AsType[*kube.DeniedError](err); denied && paths != nil {
		note(cmd, "You may not read the instance's ledger, so the marks and receipts that it has left cannot be verified.")
	} else if err != nil {
		return nil, err
	}
	if paths == nil {
		if !in.HasRun() {
			return nil, fmt.Errorf("no instance %q has run in namespace %s; choose another with --instance and --instance-namespace, or give --rules", in.Name, strings.Join(homes, " or "))
		}
		return in.Rules(), nil
	}
	files, err := readCatalog(cmd, paths)
	if err != nil {
		return nil, err
	}
	if len(files.Errors) > 0 {
		printErrors(cmd.ErrOrStderr(), files.Errors)
		return nil, errFindings
	}
	return files.Rules, nil
}

func (r *report) explanation(x *plan.Explanation, now time.Time) {
	r.line(bold, x.Object.String())
	for _, claim := range x.Claims {
		r.line(plain, "  is marked by rule ", claim.Rule, " of instance ", claim.Instance, ", for ", claim.Parent.String())
	}
	for _, rule := range x.Rules {
		r.line(plain)
		r.line(bold, "rule ", rule.Name, ", revision ", rule.Revision)
		for _, text := range rule.Notes {
			r.text(yellow, "  ", text)
		}
		r.matching(rule)
		r.work(rule)
		r.line(outcomeColour(rule.Reason), "  result: ", strings.TrimSuffix(rule.Reason+": "+rule.Message, ": "))
		if len(rule.Changes) > 0 {
			r.line(plain, "  The server has not been asked whether it would accept these changes.")
		}
		r.line(plain, "  next pass: ", describeWaking(rule, now))
	}
	if r.line(plain); len(x.Rules) == 0 {
		r.line(plain, "No rule watches ", x.Object.Kind, ".")
	} else if len(x.OtherRules) > 0 {
		r.line(plain, "These rules do not watch ", x.Object.Kind, ": ", strings.Join(x.OtherRules, ", "), ".")
	}
}

func (r *report) matching(rule plan.RuleExplanation) {
	switch {
	case rule.Selected == nil:
		return
	case !*rule.Selected:
		r.line(red, "  watch: does not select it: ", rule.Selector)
		return
	}
	r.line(green, "  watch: selects it: ", rule.Selector)
	if rule.Match == "" {
		return
	}
	verdict, tint := "undecided", yellow
	if rule.Matched != nil {
		if verdict, tint = "false", red; *rule.Matched {
			verdict, tint = "true", green
		}
	}
	r.line(tint, "  match: ", verdict, ": ", oneLine(rule.Match))
	r.facts(rule.Facts)
}

func (r *report) work(rule plan.RuleExplanation) {
	for _, lookup := range rule.Lookups {
		text := "not read"
		switch {
		case len(lookup.Found) > 0:
			text = lookup.Query + ": finds " + someNames(lookup.Found)
		case lookup.Query != "":
			text = lookup.Query + ": finds nothing"
		case lookup.Read:
			text = "finds nothing, as a filter is nil or empty"
		}
		r.line(plain, "  related.", lookup.Name, ": ", text)
	}
	shown := map[string]bool{}
	for _, step := range rule.Actions {
		text := step.Outcome
		switch {
		case strings.HasPrefix(step.Message, step.Outcome):
			text = step.Message
		case step.Message != "":
			text += ": " + step.Message
		case step.When != "" && step.Outcome == "skipped":
			text += ": when: " + oneLine(step.When)
		}
		r.line(outcomeColour(step.Outcome), "  ", step.Name, " (", string(step.Verb), "): ", text)
		r.facts(step.Facts)
		shown[step.Name] = true
		for _, change := range rule.Changes {
			if change.Action == step.Name {
				r.change("    ", change, false)
			}
		}
	}
	for _, change := range rule.Changes {
		if !shown[change.Action] {
			r.change("  ", change, false)
		}
	}
}

func (r *report) facts(facts []plan.Fact) {
	for _, fact := range facts {
		value := []rune(inline(fact.Value))
		if len(value) > maxFact {
			value = append(value[:maxFact], []rune("...")...)
		}
		r.line(plain, "      ", oneLine(fact.Source), " = ", string(value))
	}
}

func oneLine(source string) string { return strings.Join(strings.Fields(source), " ") }

func outcomeColour(outcome string) colour {
	switch strings.ToLower(outcome) {
	case "done", "reconciled":
		return green
	case "failed", "conflict":
		return red
	case "waiting", "finalizing", "unknown":
		return yellow
	}
	return plain
}

func describeWaking(rule plan.RuleExplanation, now time.Time) string {
	text := "when something that it reads changes"
	if rule.Every != "" {
		text = "within " + rule.Every + ", or " + text
	}
	if !rule.WakeAt.IsZero() {
		text = fmt.Sprintf("at %s (in %s), or %s", rule.WakeAt.Format(time.RFC3339), rule.WakeAt.Sub(now).Round(time.Second), text)
	}
	return text
}
