package e2e

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	"windvane.dev/windvane/test/process"
)

func TestOneSignalEndsACommandThatWaitsForInput(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	for _, name := range []string{"check", "test"} {
		cmd := h.Command(suite.Binary(t), name, "-")
		input, err := cmd.StdinPipe()
		h.Must(err)
		running, err := process.Start(cmd)
		h.Must(err)
		t.Cleanup(running.Kill)
		// This is more than a pipe holds, so the command is reading when the write returns.
		_, err = input.Write([]byte(strings.Repeat("# comment\n", 30_000)))
		h.Must(err)
		running.Signal(syscall.SIGTERM)
		h.Eventually("the end of "+name, func() error {
			if !running.Exited() {
				return errors.New("it still runs")
			}
			return nil
		})
	}
}
