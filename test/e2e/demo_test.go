package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"windvane.dev/windvane/test/build"
	"windvane.dev/windvane/test/process"
)

func TestDemoRunsAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	program, err := build.Program(t.Context(), "test/demo", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			scratch, log := t.TempDir(), filepath.Join(t.TempDir(), "log")
			cmd := exec.Command(program)
			cmd.Env = append(os.Environ(), "TMPDIR="+scratch, "WINDVANE_BINARY="+suite.Binary(t))
			demo, err := process.StartLogged(cmd, log)
			if err != nil {
				t.Fatal(err)
			}
			defer demo.Kill()
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
			defer cancel()

			var server string
			err = process.Await(ctx, func() (err error) {
				server, err = demoServer(log)
				return err
			}, demo)
			if err != nil {
				t.Fatal(err)
			}

			page := demoPage(t, log)

			demo.Signal(signal)
			if err := demo.Wait(); signal == os.Interrupt && err != nil {
				t.Errorf("%v\n%s", err, process.Tail(log, 60))
			}
			if err := process.Await(ctx, func() error { return demoLeftovers(scratch, server, page) }); err != nil {
				t.Error(err)
			}
		})
	}
}

// demoServer returns the API server's address once the demo has printed its kubeconfig. The demo verifies each of its
// steps before that.
func demoServer(log string) (string, error) {
	output := process.Tail(log, 100)
	kubeconfig := regexp.MustCompile(`export KUBECONFIG=(\S+)`).FindStringSubmatch(output)
	if kubeconfig == nil {
		return "", fmt.Errorf("the demo has not printed its kubeconfig:\n%s", output)
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig[1])
	if err != nil {
		return "", err
	}
	return strings.TrimPrefix(config.Host, "https://"), nil
}

// demoPage returns the host and port of the demo's page, after checking the address that the demo has printed.
func demoPage(t *testing.T, log string) string {
	output := process.Tail(log, 100)
	address := regexp.MustCompile(`http://(127\S+)/\?token=\w+`).FindStringSubmatch(output)
	if address == nil || uiRequest(t, http.MethodGet, address[0], "").code != http.StatusSeeOther {
		t.Fatalf("the demo has printed no address that opens its page:\n%s", output)
	}
	return address[1]
}

func demoLeftovers(scratch string, servers ...string) error {
	if files, err := os.ReadDir(scratch); err != nil {
		return err
	} else if len(files) > 0 {
		return fmt.Errorf("files are left: %v", files)
	}
	for _, server := range servers {
		if connection, err := net.Dial("tcp", server); err == nil {
			connection.Close()
			return fmt.Errorf("a server still listens on %s", server)
		}
	}
	return nil
}
