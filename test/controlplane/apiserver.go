package controlplane

import (
	"context"
	"net"
	"os"
)

// StartAPIServer starts the API server after StopAPIServer, at the same address.
func (c *ControlPlane) StartAPIServer(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.apiServer != nil {
		return nil
	}
	host, port, err := net.SplitHostPort(c.server)
	if err != nil {
		return err
	}
	flags := append([]string{
		"--bind-address=" + host,
		"--advertise-address=" + host,
		"--secure-port=" + port,
		"--endpoint-reconciler-type=none", // an Endpoint may not be on loopback
		"--etcd-servers=http://" + c.etcdAddress,
		"--tls-cert-file=" + c.path("server.crt"),
		"--tls-private-key-file=" + c.path("server.key"),
		"--client-ca-file=" + c.path("ca.crt"),
		"--authorization-mode=RBAC",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement", // as on OpenShift
		"--service-account-issuer=https://" + c.server,
		"--service-account-key-file=" + c.path("server.key"),
		"--service-account-signing-key-file=" + c.path("server.key"),
		"--service-cluster-ip-range=10.96.0.0/16",
		"--audit-policy-file=" + c.path("audit.yaml"),
		"--audit-log-path=" + c.audit.path,
		"--audit-log-maxsize=1000000", // megabytes: never rotate
		"--allow-privileged",
		"--profiling=false",
	}, c.options.APIServerFlags...)
	c.apiServer, err = c.launch(ctx, "kube-apiserver", flags, func(ctx context.Context) error {
		return c.client.CoreV1().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
	return err
}

// StopAPIServer kills the API server. What it has stored stays.
func (c *ControlPlane) StopAPIServer() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.apiServer.Kill()
	c.apiServer = nil
	c.audit.endWatches()
}

// RestartAPIServer kills the API server and waits until a new one is ready.
func (c *ControlPlane) RestartAPIServer(ctx context.Context) error {
	c.StopAPIServer()
	return c.StartAPIServer(ctx)
}

func (c *ControlPlane) writeServerFiles() error {
	certificate, key, err := c.authority.issue("kube-apiserver", nil)
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{
		"ca.crt":     c.authority.pem,
		"server.crt": certificate,
		"server.key": key,
		"audit.yaml": []byte(auditPolicy),
	} {
		if err := os.WriteFile(c.path(name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}
