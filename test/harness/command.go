package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"windvane.dev/windvane/test/build"
	"windvane.dev/windvane/test/process"
)

var crashReport = regexp.MustCompile(`(?m)^(WARNING: DATA RACE|panic: |fatal error: )`)

// Result holds the output and exit status of a command.
type Result struct {
	Stdout, Stderr string
	Code           int

	t       testing.TB
	command string
}

// Windvane runs a command as User, in Dir. It adds no flags: pass "-n", "$NS" and
// "--instance", "$INSTANCE" where they are needed.
func (h *Workspace) Windvane(args ...string) Result {
	h.t.Helper()
	return h.Exec(h.Command(h.suite.Binary(h.t), args...))
}

// Helm runs helm as the admin, in Dir and with $NS as its namespace. The first use builds helm from source.
func (h *Workspace) Helm(args ...string) Result {
	h.t.Helper()
	helm, err := build.Helm(h.Context(), os.Stderr)
	h.Must(err)
	cmd := h.Command(helm, args...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+h.Cluster.Admin.Kubeconfig, "HELM_NAMESPACE="+h.Namespace)
	return h.Exec(cmd)
}

// Command prepares a program to run as User, in Dir. The caller may adjust it before passing it to Exec.
func (h *Workspace) Command(program string, args ...string) *exec.Cmd {
	cmd := command(h.Dir, h.User.Kubeconfig, program)
	for _, arg := range args {
		cmd.Args = append(cmd.Args, h.Expand(arg))
	}
	return cmd
}

// Exec runs a prepared command and waits for it to exit. A crash or a timeout fails the test.
func (h *Workspace) Exec(cmd *exec.Cmd) Result {
	h.t.Helper()
	h.justRead.Clear()
	return h.suite.exec(h.t, cmd)
}

// Offline runs a windvane command in dir, with no cluster to reach.
func (s *Suite) Offline(t testing.TB, dir string, args ...string) Result {
	t.Helper()
	cmd := command(dir, filepath.Join(dir, "no-kubeconfig"), s.Binary(t), args...)
	cmd.Env = append(cmd.Env, "HOME="+t.TempDir())
	return s.exec(t, cmd)
}

// command builds a command with a minimal environment, so that a test cannot pick up the developer's kubeconfig,
// in-cluster credentials or HTTP proxy.
func command(dir, kubeconfig, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "KUBECONFIG=" + kubeconfig, "GORACE=atexit_sleep_ms=0",
	}
	return cmd
}

func (s *Suite) exec(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	running, err := process.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*s.patience)
	defer cancel()
	defer context.AfterFunc(ctx, running.Kill)()
	code := running.ExitCode()
	result := Result{Code: code, Stdout: stdout.String(), Stderr: stderr.String(), t: t, command: cmd.String()}
	if code < 0 || crashReport.MatchString(result.Stderr) {
		t.Fatalf("the command crashed or hung: %v", result)
	}
	return result
}

// OK asserts that the exit status is 0.
func (r Result) OK() Result {
	r.t.Helper()
	return r.Exits(0)
}

// Exits asserts the exit status.
func (r Result) Exits(code int) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("want exit status %d: %v", code, r)
	}
	return r
}

// Prints asserts that each text is in the output, on either stream.
func (r Result) Prints(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.Stdout+r.Stderr, text) {
			r.t.Fatalf("want %q in the output: %v", text, r)
		}
	}
	return r
}

// JSON decodes the standard output.
func (r Result) JSON(into any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), into); err != nil {
		r.t.Fatalf("%v: %v", err, r)
	}
}

// String shows the command, its exit status and its output.
func (r Result) String() string {
	return fmt.Sprintf("%s: exit status %d\n%s%s", r.command, r.Code, r.Stdout, r.Stderr)
}
