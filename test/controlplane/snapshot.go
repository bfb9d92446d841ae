package controlplane

import (
	"context"
	"os"
	"syscall"
)

// Snapshot copies etcd's files, as a snapshot of its volume would. It replaces an earlier copy.
func (c *ControlPlane) Snapshot() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.etcd.Signal(syscall.SIGSTOP)
	defer c.etcd.Signal(syscall.SIGCONT)
	if err := os.RemoveAll(c.path("snapshot")); err != nil {
		return err
	}
	return os.CopyFS(c.path("snapshot"), os.DirFS(c.path("data")))
}

// RestoreSnapshot stops the API server, puts back what Snapshot has copied, and starts the server again. The cluster's
// resourceVersion goes backwards.
func (c *ControlPlane) RestoreSnapshot(ctx context.Context) error {
	c.StopAPIServer()
	if err := c.restoreEtcd(ctx); err != nil {
		return err
	}
	return c.StartAPIServer(ctx)
}

func (c *ControlPlane) restoreEtcd(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.etcd.Kill()
	if err := os.RemoveAll(c.path("data")); err != nil {
		return err
	}
	if err := os.CopyFS(c.path("data"), os.DirFS(c.path("snapshot"))); err != nil {
		return err
	}
	return c.startEtcd(ctx)
}
