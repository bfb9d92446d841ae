package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"windvane.dev/windvane/engine/process/console"
	"windvane.dev/windvane/engine/ruletest"
	"windvane.dev/windvane/rules"
)

// testReport is the output of -o json.
type testReport struct {
	Tests  []ruletest.Result `json:"tests"`
	Errors []finding         `json:"errors"`
}

// testOptions holds the flags of test.
type testOptions struct {
	only, junit string
	format      *output

	live, rbac bool
	remotes    map[string]string
	timeout    time.Duration
}

func newTestCommand(c *connection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test PATH...",
		Short: "Run the tests of rules",
		Long: `Run the documents of the kind RuleTest, in memory, with a fake clock and HTTP stubs. A PATH is a file,
a folder, or - for the standard input. A test is about the rules in its own folder, or those that its
spec.rules names.

With --live, the same tests run with the real engine on a cluster. A live test changes only objects
that it has made, and deletes them afterwards.`,
		Example: `  # Every test under a folder, with a report for CI.
  windvane test rules/ --junit report.xml

  # One test on a cluster, with the least permissions that its rules need.
  windvane test rules/ --run '^ttl$' --live --rbac`,
		Args: argCount(1, -1),
	}
	o := testOptions{format: addOutputFlag(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&o.only, "run", "", "run only the tests whose names match this `regexp`")
	flags.StringVar(&o.junit, "junit", "", "also write the results to this `file`, as JUnit XML")
	flags.BoolVar(&o.live, "live", false, "run on the cluster")
	flags.BoolVar(&o.rbac, "rbac", false,
		"with --live, give the engine only the permissions that the rbac command prints")
	flags.StringToStringVar(&o.remotes, "remote", nil,
		"with --live, the cluster behind a name of spec.clusters, as `NAME=KUBECONFIG` (default the same cluster)")
	flags.DurationVar(&o.timeout, "timeout", 2*time.Minute,
		"with --live, how long an expectation or the clean-up may take")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error { return o.run(cmd, c, paths) }
	return cmd
}

func (o *testOptions) run(cmd *cobra.Command, c *connection, paths []string) error {
	run, err := o.runner(cmd, c)
	if err != nil {
		return err
	}
	tests, errs, err := readTests(cmd, paths, o.only)
	if err != nil {
		return err
	}
	shutDownGracefully(cmd)
	progress := cmd.OutOrStdout()
	if o.format.json() {
		progress = io.Discard
	}
	printErrors(progress, errs)
	results := []ruletest.Result{}
	passed := 0
	for _, test := range tests {
		if cmd.Context().Err() != nil {
			break
		}
		result := run(test)
		printTestResult(progress, result)
		results = append(results, result)
		if result.Passed {
			passed++
		}
	}
	printTestSummary(progress, passed, len(tests), len(errs))
	if o.format.json() {
		err = printJSON(cmd.OutOrStdout(), testReport{Tests: results, Errors: findings(errs)})
	}
	if o.junit != "" {
		var report bytes.Buffer
		err = errors.Join(err, ruletest.WriteJUnit(&report, results, errs), os.WriteFile(o.junit, report.Bytes(), 0o666))
	}
	if err == nil && (passed < len(tests) || len(errs) > 0) {
		return errFindings
	}
	return err
}

// readTests loads the tests whose names match a regular expression. Finding none is an error, because it would
// otherwise look like success.
func readTests(cmd *cobra.Command, paths []string, only string) ([]*ruletest.Test, []*rules.Error, error) {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return nil, nil, usagef("--run: %w", err)
	}
	files, err := readPaths(cmd, paths)
	if err != nil {
		return nil, nil, err
	}
	tests, errs := ruletest.Load(files...)
	if len(tests) == 0 && len(errs) == 0 {
		return nil, nil, fmt.Errorf("found no RuleTest in %s", strings.Join(paths, ", "))
	}
	tests = slices.DeleteFunc(tests, func(test *ruletest.Test) bool { return !wanted.MatchString(test.Name) })
	if len(tests) == 0 && len(errs) == 0 {
		return nil, nil, fmt.Errorf("no test's name matches %q", only)
	}
	return tests, errs, nil
}

// runner returns the function that runs one test: in memory, or with --live on the cluster.
func (o *testOptions) runner(cmd *cobra.Command, c *connection) (func(*ruletest.Test) ruletest.Result, error) {
	switch {
	case !o.live && anyChanged(cmd, "rbac", "remote", "timeout"):
		return nil, usagef("--rbac, --remote and --timeout need --live")
	case !o.live:
		return func(test *ruletest.Test) ruletest.Result { return test.Run(cmd.Context()) }, nil
	case o.timeout <= 0:
		return nil, usagef("--timeout must be above zero")
	}
	client, err := c.connect(cmd.Context())
	if err != nil {
		return nil, err
	}
	live := ruletest.Live{Cluster: client.Config(), Remotes: map[string]*rest.Config{}, RBAC: o.rbac, Timeout: o.timeout}
	for name, path := range o.remotes {
		files := &clientcmd.ClientConfigLoadingRules{ExplicitPath: path}
		if live.Remotes[name], err = clientcmd.BuildConfigFromKubeconfigGetter("", files.Load); err != nil {
			return nil, fmt.Errorf("--remote %s: %w", name, err)
		}
	}
	return func(test *ruletest.Test) ruletest.Result { return test.RunLive(cmd.Context(), live) }, nil
}

func printTestResult(w io.Writer, r ruletest.Result) {
	if r.Passed {
		fmt.Fprintf(w, "ok    %s (%.2fs)\n", console.Escape(r.Name), r.Seconds)
		return
	}
	fmt.Fprintf(w, "FAIL  %s  %s\n", console.Escape(r.Name), console.Escape(r.File))
	for line := range strings.Lines(r.Details()) {
		fmt.Fprintln(w, "    "+console.Escape(strings.TrimSuffix(line, "\n")))
	}
}

func printTestSummary(w io.Writer, passed, tests, errs int) {
	summary := fmt.Sprintf("%d of %s passed.", passed, counted(tests, "test"))
	if tests == 0 {
		summary = "No test ran."
	}
	if errs > 0 {
		summary += " Found " + counted(errs, "error") + "."
	}
	fmt.Fprintln(w, summary)
}
