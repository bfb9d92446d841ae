// Package build compiles the programs that tests, the demo and the benchmark run.
package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"windvane.dev/windvane/test/process"
)

// Root returns the top folder of the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "test", "kubernetes", "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("the working directory is not inside a Windvane checkout")
}

// Windvane builds the windvane binary into dir and returns its path. It has
// the race detector if the caller has. WINDVANE_BINARY names one to use instead.
func Windvane(ctx context.Context, dir string) (string, error) {
	if binary := os.Getenv("WINDVANE_BINARY"); binary != "" {
		return exec.LookPath(binary)
	}
	return Program(ctx, "cmd/windvane", dir)
}

// Program builds the main package in a folder of the checkout into dir, and
// returns its path. It has the race detector if the caller has.
func Program(ctx context.Context, folder, dir string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	binary := filepath.Join(dir, filepath.Base(folder))
	// Leaving out debug information halves the time to link.
	return binary, goBuild(ctx, filepath.Join(root, folder), io.Discard, fmt.Sprint("-race=", race), "-ldflags=-w",
		"-o", binary, ".")
}

func goBuild(ctx context.Context, dir string, output io.Writer, args ...string) error {
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", append([]string{"build"}, args...)...)
	cmd.Dir = dir
	cmd.Stderr = io.MultiWriter(&log, output)
	compiler, err := process.Start(cmd)
	if err != nil {
		return err
	}
	if err := compiler.Wait(); err != nil {
		const shown = 4 << 10
		return fmt.Errorf("go build in %s: %w\n%s", dir, err, log.Bytes()[max(0, log.Len()-shown):])
	}
	return nil
}
