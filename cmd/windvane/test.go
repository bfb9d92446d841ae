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

// liveFlags are the flags that go with --live.
type liveFlags struct {
	on, rbac bool
	remotes  map[string]string
	timeout  time.Duration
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
		Args: takes(1, -1),
	}
	var live liveFlags
	flags, format := cmd.Flags(), addOutputFlag(cmd)
	only := flags.String("run", "", "run only the tests whose names match this `regexp`")
	junit := flags.String("junit", "", "also write the results to this `file`, as JUnit XML")
	flags.BoolVar(&live.on, "live", false, "run on the cluster")
	flags.BoolVar(&live.rbac, "rbac", false, "with --live, give the engine only the permissions that the rbac command prints")
	flags.StringToStringVar(&live.remotes, "remote", nil, "with --live, the cluster behind a name of spec.clusters, as `NAME=KUBECONFIG` (default the same cluster)")
	flags.DurationVar(&live.timeout, "timeout", 2*time.Minute, "with --live, how long an expectation or the clean-up may take")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		run, err := live.runner(cmd, c)
		if err != nil {
			return err
		}
		tests, mistakes, err := readTests(cmd, paths, *only)
		if err != nil {
			return err
		}
		deferSignals(cmd)
		out, progress := cmd.OutOrStdout(), cmd.OutOrStdout()
		if format.json() {
			progress = io.Discard
		}
		printErrors(progress, mistakes)
		results := []ruletest.Result{}
		for _, test := range tests {
			if cmd.Context().Err() == nil {
				results = append(results, run(test))
				printTestResult(progress, results[len(results)-1])
			}
		}
		passed := len(slices.DeleteFunc(slices.Clone(results), func(r ruletest.Result) bool { return !r.Passed }))
		printTestSummary(progress, passed, len(tests), len(mistakes))
		if format.json() {
			err = printJSON(out, testReport{results, findings(mistakes)})
		}
		if *junit != "" {
			var report bytes.Buffer
			err = errors.Join(err, ruletest.WriteJUnit(&report, results, mistakes), os.WriteFile(*junit, report.Bytes(), 0o666))
		}
		if err == nil && (passed < len(tests) || len(mistakes) > 0) {
			return errFindings
		}
		return err
	}
	return cmd
}

// readTests refuses to find nothing, which would pass for success.
func readTests(cmd *cobra.Command, paths []string, only string) ([]*ruletest.Test, []*rules.Error, error) {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return nil, nil, usageError{fmt.Errorf("--run: %w", err)}
	}
	files, err := readPaths(cmd, paths)
	if err != nil {
		return nil, nil, err
	}
	tests, mistakes := ruletest.Load(files...)
	if len(tests) == 0 && len(mistakes) == 0 {
		return nil, nil, fmt.Errorf("found no RuleTest in %s", strings.Join(paths, ", "))
	}
	tests = slices.DeleteFunc(tests, func(test *ruletest.Test) bool { return !wanted.MatchString(test.Name) })
	if len(tests) == 0 && len(mistakes) == 0 {
		return nil, nil, fmt.Errorf("no test's name matches %q", only)
	}
	return tests, mistakes, nil
}

func (f liveFlags) runner(cmd *cobra.Command, c *connection) (func(*ruletest.Test) ruletest.Result, error) {
	switch {
	case !f.on && slices.ContainsFunc([]string{"rbac", "remote", "timeout"}, cmd.Flags().Changed):
		return nil, usageError{errors.New("--rbac, --remote and --timeout need --live")}
	case !f.on:
		return func(test *ruletest.Test) ruletest.Result { return test.Run(cmd.Context()) }, nil
	case f.timeout <= 0:
		return nil, usageError{errors.New("--timeout must be above zero")}
	}
	client, err := c.reach(cmd.Context())
	if err != nil {
		return nil, err
	}
	live := ruletest.Live{Cluster: client.Config(), Remotes: map[string]*rest.Config{}, RBAC: f.rbac, Timeout: f.timeout}
	for name, path := range f.remotes {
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

func printTestSummary(w io.Writer, passed, tests, mistakes int) {
	summary := fmt.Sprintf("%d of %s passed.", passed, counted(tests, "test"))
	if tests == 0 {
		summary = "No test ran."
	}
	if mistakes > 0 {
		summary += " Found " + counted(mistakes, "error") + "."
	}
	fmt.Fprintln(w, summary)
}
