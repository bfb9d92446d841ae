package controlplane

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"windvane.dev/windvane/test/process"
)

func (c *ControlPlane) startEtcd(ctx context.Context) (err error) {
	if c.etcdAddress, err = process.FreeAddress(); err != nil {
		return err
	}
	peer, err := process.FreeAddress()
	if err != nil {
		return err
	}
	c.etcd, err = c.launch(ctx, "etcd", []string{
		"--data-dir=" + c.path("data"),
		"--listen-client-urls=http://" + c.etcdAddress,
		"--advertise-client-urls=http://" + c.etcdAddress,
		"--listen-peer-urls=http://" + peer,
		"--initial-advertise-peer-urls=http://" + peer,
		"--initial-cluster=default=http://" + peer,
		"--quota-backend-bytes=8000000000",
		"--unsafe-no-fsync",
		"--log-level=error",
	}, func(ctx context.Context) error {
		_, err := c.advance(ctx)
		return err
	})
	return err
}

// Compact compacts etcd, so that every open watch ends and gets 410 Gone when it resumes. It restarts the API server,
// whose watch cache would otherwise keep the history.
func (c *ControlPlane) Compact(ctx context.Context) error {
	c.StopAPIServer()
	revision, err := c.advance(ctx)
	if err != nil {
		return err
	}
	if _, err := c.callEtcd(ctx, "compaction", fmt.Sprintf(`{"revision": %q}`, revision)); err != nil {
		return err
	}
	return c.StartAPIServer(ctx)
}

// advance writes a key that Kubernetes does not use, and returns the new revision.
func (c *ControlPlane) advance(ctx context.Context) (string, error) {
	return c.callEtcd(ctx, "put", `{"key": "dGljaw=="}`)
}

func (c *ControlPlane) callEtcd(ctx context.Context, method, body string) (revision string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+c.etcdAddress+"/v3/kv/"+method,
		strings.NewReader(body))
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("etcd %s: %s", method, response.Status)
	}
	var reply struct{ Header struct{ Revision string } }
	err = json.NewDecoder(response.Body).Decode(&reply)
	return reply.Header.Revision, err
}
