package harness

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/probe"
	"windvane.dev/windvane/test/process"
)

// Engine manages one `windvane run` process. Changes to its fields take effect at the next start.
type Engine struct {
	// Rules is the directory for --rules. If it is empty, the flag is omitted. Replicas share one directory:
	// second.Rules = first.Rules.
	Rules string
	// Instance and Namespace default to $INSTANCE and $NS.
	Instance, Namespace string
	// User defaults to the test's User.
	User controlplane.Identity
	// LeaderElect is off by default, so that a restart does not wait for the Lease to expire.
	LeaderElect bool
	// Flags come last on the command line, and Env holds further NAME=value pairs.
	Flags, Env []string
	// Args, if set, replaces the default arguments, including "run". The --listen flag and Flags are still appended.
	Args []string
	// Binary, if set, is run in place of the suite's.
	Binary string
	// Address is the host:port for --listen.
	Address string

	h       *Test
	log     string
	process *process.Process
}

// NewEngine prepares an engine without starting it. Each text is saved as NAME.yaml, after its first rule.
func (h *Test) NewEngine(rules ...string) *Engine {
	h.t.Helper()
	address, err := process.FreeAddress()
	h.Must(err)
	dir := filepath.Join(h.Dir, "engine-"+strconv.Itoa(len(*h.engines)+1))
	e := &Engine{
		Rules: filepath.Join(dir, "rules"), Instance: h.Instance, Namespace: h.Namespace, User: h.User,
		Address: address, h: h, log: h.WriteFile(filepath.Join(dir, "log"), ""),
	}
	h.Must(os.Mkdir(e.Rules, 0o750))
	for _, text := range rules {
		e.WriteRule(text)
	}
	*h.engines = append(*h.engines, e)
	h.t.Cleanup(e.finish)
	return e
}

// Run starts an engine, and waits until all these rules are Running.
func (h *Test) Run(rules ...string) *Engine {
	h.t.Helper()
	e := h.NewEngine(rules...)
	e.Start()
	if len(rules) > 0 {
		e.awaitRunning("", h.ruleNames(strings.Join(rules, "\n---\n"))...)
	}
	return e
}

// Start starts the engine and waits for /readyz.
func (e *Engine) Start() {
	e.h.t.Helper()
	e.Launch()
	e.h.await("the engine to get ready", func() error { return probe.Ready(e.h.Context(), e.Address) }, e.process)
}

// Launch starts the engine and does not wait.
func (e *Engine) Launch() {
	e.h.t.Helper()
	if e.Running() {
		e.h.t.Fatal("the engine is running already")
	}
	args := append(append(e.arguments(), "--listen", e.Address), e.Flags...)
	cmd := e.h.Command(cmp.Or(e.Binary, e.h.suite.Binary(e.h.t)), args...)
	cmd.Env = append(append(cmd.Env, "KUBECONFIG="+e.User.Kubeconfig), e.Env...)
	var err error
	e.process, err = process.StartLogged(cmd, e.log)
	e.h.Must(err)
}

func (e *Engine) arguments() []string {
	if e.Args != nil {
		return append([]string(nil), e.Args...)
	}
	args := []string{
		"run", "--instance", e.Instance, "-n", e.Namespace, "--log-format", "json",
		fmt.Sprint("--leader-elect=", e.LeaderElect),
	}
	if e.Rules != "" {
		args = append(args, "--rules", e.Rules)
	}
	return args
}

// Running reports whether the process is alive.
func (e *Engine) Running() bool { return e.process != nil && !e.process.Exited() }

// Process returns the most recently started process.
func (e *Engine) Process() *process.Process { return e.process }

// Stop sends SIGTERM, and asserts that the engine ends with status 0.
func (e *Engine) Stop() {
	e.h.t.Helper()
	if err := e.process.Stop(e.h.suite.patience); err != nil {
		e.h.t.Fatalf("stopping the engine: %v", err)
	}
}

// Kill sends SIGKILL and waits for the process to exit.
func (e *Engine) Kill() { e.process.Kill() }

// Restart kills the engine, starts it again and waits until it is ready.
func (e *Engine) Restart() {
	e.h.t.Helper()
	e.Kill()
	e.Start()
}

// Log returns the output of all this engine's processes so far.
func (e *Engine) Log() string {
	e.h.t.Helper()
	return e.h.ReadFile(e.log)
}

// LogLines returns the lines of the log that hold all these texts.
func (e *Engine) LogLines(texts ...string) []string {
	e.h.t.Helper()
	var found []string
	for line := range strings.Lines(e.Log()) {
		lacks := func(text string) bool { return !strings.Contains(line, e.h.Expand(text)) }
		if !slices.ContainsFunc(texts, lacks) {
			found = append(found, line)
		}
	}
	return found
}

// AwaitLog waits for a line of the log that holds all these texts.
func (e *Engine) AwaitLog(texts ...string) {
	e.h.t.Helper()
	e.h.Eventually("a log line", func() error {
		if len(e.LogLines(texts...)) == 0 {
			return fmt.Errorf("none holds %q", texts)
		}
		return nil
	})
}

// Metrics reads /metrics.
func (e *Engine) Metrics() probe.Metrics {
	e.h.t.Helper()
	metrics, err := probe.Scrape(e.h.Context(), e.Address)
	e.h.Must(err)
	return metrics
}

// Passes counts a rule's passes since this process started.
func (e *Engine) Passes(rule string) int {
	e.h.t.Helper()
	return int(e.Metrics().Sum("windvane_passes_total", "rule="+rule))
}

func (e *Engine) crashed() bool {
	return e.process != nil && e.process.Exited() && crashReport.MatchString(e.Log())
}

func (e *Engine) finish() {
	e.Kill()
	log := e.Log()
	if at := crashReport.FindStringIndex(log); at != nil {
		const shown = 12 << 10
		e.h.t.Errorf("the engine crashed or raced:\n%s", log[at[0]:min(len(log), at[0]+shown)])
	}
	if e.h.t.Failed() {
		e.h.t.Logf("the end of the log of the engine at %s:\n%s", e.Address, process.Tail(e.log, 40))
	}
}
