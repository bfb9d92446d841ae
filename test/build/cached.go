package build

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/mod/modfile"

	"windvane.dev/windvane/test/process"
)

// Kubernetes returns the path of a multi-call binary that runs as etcd, kube-apiserver or kube-controller-manager,
// depending on the name that it is invoked by.
func Kubernetes(ctx context.Context, progress io.Writer) (string, error) {
	const module = "test/kubernetes"
	version, err := required(module, "k8s.io/kubernetes")
	if err != nil {
		return "", err
	}
	// Without the stamp the server reports v0.0.0, which Helm refuses.
	const stamp = " -X k8s.io/component-base/version."
	parts := strings.Split(strings.TrimPrefix(version, "v"), ".")
	ldflags := stamp + "gitVersion=" + version + stamp + "gitMajor=" + parts[0] + stamp + "gitMinor=" + parts[1]
	return tool{module: module, pkg: ".", ldflags: ldflags}.cached(ctx, progress)
}

// Helm returns the helm binary. WINDVANE_HELM names one to use instead, such as Helm 3.
func Helm(ctx context.Context, progress io.Writer) (string, error) {
	if binary := os.Getenv("WINDVANE_HELM"); binary != "" {
		return exec.LookPath(binary)
	}
	return tool{module: "test/tools/helm", pkg: "helm.sh/helm/v4/cmd/helm"}.cached(ctx, progress)
}

// Linter returns the golangci-lint binary.
func Linter(ctx context.Context, progress io.Writer) (string, error) {
	const pkg = "github.com/golangci/golangci-lint/v2/cmd/golangci-lint"
	return tool{module: "test/tools/golangci-lint", pkg: pkg}.cached(ctx, progress)
}

// required returns the version of dependency that a module of the checkout requires.
func required(module, dependency string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, module, "go.mod")
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	file, err := modfile.ParseLax(path, text, nil)
	if err != nil {
		return "", err
	}
	for _, requirement := range file.Require {
		if requirement.Mod.Path == dependency {
			return requirement.Mod.Version, nil
		}
	}
	return "", fmt.Errorf("%s does not require %s", path, dependency)
}

// tool is a large program that has its own Go module. It is built into the user's cache directory, and rebuilt when the
// module's files change.
type tool struct {
	module, pkg, ldflags string
}

func (t tool) cached(ctx context.Context, progress io.Writer) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	source := filepath.Join(root, t.module)
	binary, err := t.location(source)
	if err != nil {
		return "", err
	}
	return binary, buildOnce(ctx, binary, progress, func() error { return t.compile(ctx, source, binary, progress) })
}

// buildOnce calls build unless the binary exists. Of several processes, only one builds it.
func buildOnce(ctx context.Context, binary string, progress io.Writer, build func() error) error {
	if exists(binary) {
		return nil
	}
	held, err := lock(ctx, binary+".lock", progress)
	if err != nil {
		return err
	}
	defer held.Close()
	if exists(binary) {
		return nil
	}
	return build()
}

// cacheDir makes a folder of this name in the user's cache directory, and returns its path.
func cacheDir(name string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "windvane", name)
	return dir, os.MkdirAll(dir, 0o750)
}

func (t tool) location(source string) (string, error) {
	files, err := filepath.Glob(filepath.Join(source, "*.go"))
	if err != nil {
		return "", err
	}
	key := fmt.Appendln(nil, t, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	for _, file := range append(files, filepath.Join(source, "go.mod"), filepath.Join(source, "go.sum")) {
		text, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		key = append(key, text...)
	}
	name, sum := filepath.Base(source), sha256.Sum256(key)
	dir, err := cacheDir(fmt.Sprintf("%s-%x", name, sum[:6]))
	return filepath.Join(dir, name), err
}

func (t tool) compile(ctx context.Context, source, binary string, progress io.Writer) error {
	name, began := filepath.Base(binary), time.Now()
	fmt.Fprintf(progress, "Building %s from source. The first build takes minutes; it is then kept in %s.\n", name,
		filepath.Dir(binary))
	var steps lineCounter
	done := make(chan error)
	go func() {
		done <- goBuild(ctx, source, &steps, "-v", "-ldflags=-s -w"+t.ldflags, "-o", binary+".new", t.pkg)
	}()
	for {
		select {
		case <-time.After(15 * time.Second):
			fmt.Fprintf(progress, "  %s: %d packages fetched or compiled in %s\n", name, steps.Load(),
				time.Since(began).Round(time.Second))
		case err := <-done:
			if err != nil {
				return err
			}
			return os.Rename(binary+".new", binary)
		}
	}
}

// lock waits for an exclusive lock on a file. Closing the file releases the lock.
func lock(ctx context.Context, path string, progress io.Writer) (*os.File, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	take := func() error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }
	if err = take(); errors.Is(err, syscall.EWOULDBLOCK) {
		fmt.Fprintf(progress, "Waiting for another process, which is building into %s.\n", filepath.Dir(path))
		err = process.Await(ctx, take)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

type lineCounter struct{ atomic.Int64 }

func (c *lineCounter) Write(text []byte) (int, error) {
	c.Add(int64(bytes.Count(text, []byte("\n"))))
	return len(text), nil
}
