package kube

import (
	"fmt"
	"strings"
	"testing"
)

func kubeconfig(cluster, user string) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: Config
current-context: c
contexts: [{name: c, context: {cluster: k, user: u}}]
clusters: [{name: k, cluster: {%s}}]
users: [{name: u, user: {%s}}]
`, cluster, user)
}

const server = "server: 'https://127.0.0.1:1'"

func TestASelfContainedKubeconfigIsTaken(t *testing.T) {
	client, err := FromKubeconfig([]byte(kubeconfig(server, "token: hunter2")))
	if err != nil {
		t.Fatal(err)
	}
	if config := client.Config(); config.Host != "https://127.0.0.1:1" || config.BearerToken != "hunter2" {
		t.Errorf("got %v", config)
	}
}

func TestAKubeconfigIsRefusedWithoutBeingQuoted(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{kubeconfig(server, "exec: {apiVersion: client.authentication.k8s.io/v1, command: hunter2}"), "runs a command"},
		{kubeconfig(server, "auth-provider: {name: oidc}"), "auth provider"},
		{kubeconfig(server, "tokenFile: hunter2"), "local file"},
		{kubeconfig(server, "client-certificate: hunter2"), "local file"},
		{kubeconfig(server, "client-key: hunter2"), "local file"},
		{kubeconfig(server+", certificate-authority: hunter2", ""), "local file"},
		{kubeconfig(server+", proxy-url: 'ftp://u:hunter2@127.0.0.1'", ""), "no valid server"},
		{kubeconfig("server: 'https://u:hunter2@127.0.0.1:port'", ""), "no valid server"},
		{kubeconfig("", "token: hunter2"), "no valid server"},
		{kubeconfig(server, "client-key-data: hunter2!"), "does not parse"},
		{"token: [hunter2", "does not parse"},
		{"", "current-context"},
	} {
		_, err := FromKubeconfig([]byte(c.text))
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q, for %s", err, c.want, c.text)
		}
	}
}
