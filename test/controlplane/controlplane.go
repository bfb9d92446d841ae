// Package controlplane runs a real etcd, kube-apiserver and
// kube-controller-manager on loopback. There is no kubelet, no scheduler and no
// workload controller, so callers set the status of Pods and Deployments
// themselves.
//
// The programs are built from Go modules on first use. KUBEBUILDER_ASSETS names
// a folder with other binaries to use instead.
package controlplane

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"windvane.dev/windvane/test/build"
	"windvane.dev/windvane/test/process"
)

// Options change a control plane. The zero value is a good default.
type Options struct {
	// APIServerFlags are added to kube-apiserver's command line.
	APIServerFlags []string
	// NoControllers leaves kube-controller-manager out, until StartControllers.
	NoControllers bool
	// Controllers names further controllers of kube-controller-manager to run.
	Controllers []string
	// Env holds further NAME=value pairs for all three programs.
	Env []string
}

// ControlPlane is a running cluster. It is safe for concurrent use.
type ControlPlane struct {
	// Admin may do anything. Its requests are neither limited nor recorded.
	Admin Identity

	options             Options
	binaries            string
	dir                 string
	removeDir           func()
	etcdAddress, server string
	authority           *authority
	client              kubernetes.Interface
	audit               *auditLog

	mu                           sync.Mutex
	etcd, apiServer, controllers *process.Process
}

// Start starts a control plane and waits until it is ready. It runs until Stop
// is called or the calling process ends; ctx bounds only the start.
func Start(ctx context.Context, options Options) (*ControlPlane, error) {
	dir, remove, err := process.TempDir("windvane-cluster-")
	if err != nil {
		return nil, err
	}
	c := &ControlPlane{options: options, dir: dir, removeDir: remove}
	c.audit = newAuditLog(c.path("audit.log"))
	steps := []func(context.Context) error{c.findBinaries, c.configure, c.startEtcd, c.StartAPIServer, c.grantOperators}
	if !options.NoControllers {
		steps = append(steps, c.StartControllers)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			c.Stop()
			return nil, fmt.Errorf("starting the control plane: %w", err)
		}
	}
	return c, nil
}

// Stop ends the control plane and removes its files.
func (c *ControlPlane) Stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.controllers.Kill()
	c.apiServer.Kill()
	c.etcd.Kill()
	c.removeDir()
}

// Dir is the folder with the logs. It is removed by Stop.
func (c *ControlPlane) Dir() string { return c.dir }

// Client is a typed client with the permissions of Admin.
func (c *ControlPlane) Client() kubernetes.Interface { return c.client }

func (c *ControlPlane) path(name string) string { return filepath.Join(c.dir, name) }

func (c *ControlPlane) findBinaries(ctx context.Context) error {
	if c.binaries = os.Getenv("KUBEBUILDER_ASSETS"); c.binaries != "" {
		return nil
	}
	binary, err := build.Kubernetes(ctx, os.Stderr)
	if err != nil {
		return err
	}
	c.binaries = c.dir
	for _, name := range []string{"etcd", "kube-apiserver", "kube-controller-manager"} {
		if err := os.Symlink(binary, c.path(name)); err != nil {
			return err
		}
	}
	return nil
}

func (c *ControlPlane) configure(context.Context) (err error) {
	if c.server, err = process.FreeAddress(); err != nil {
		return err
	}
	if c.authority, err = newAuthority(); err != nil {
		return err
	}
	if err = c.writeServerFiles(); err != nil {
		return err
	}
	if c.Admin, err = c.User(adminUser, "system:masters"); err != nil {
		return err
	}
	config := rest.CopyConfig(c.Admin.Config)
	config.WarningHandler = rest.NoWarnings{}
	c.client, err = kubernetes.NewForConfig(config)
	return err
}

// launch starts one of the three programs, and waits until ready returns nil.
func (c *ControlPlane) launch(
	ctx context.Context, name string, flags []string, ready func(context.Context) error,
) (*process.Process, error) {
	log := c.path(name + ".log")
	cmd := exec.Command(filepath.Join(c.binaries, name), flags...)
	cmd.Env = append(os.Environ(), c.options.Env...)
	program, err := process.StartLogged(cmd, log)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	if err := process.Await(ctx, func() error { return ready(ctx) }, program); err != nil {
		program.Kill()
		return nil, fmt.Errorf("%s did not get ready: %w\n%s", name, err, process.Tail(log, 20))
	}
	return program, nil
}
