package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	_ "k8s.io/client-go/plugin/pkg/client/auth"
	"k8s.io/client-go/tools/clientcmd"

	"windvane.dev/windvane/engine/kube"
)

// connection finds the cluster as kubectl does: by flags, KUBECONFIG, ~/.kube/config, or the Pod's service account.
type connection struct {
	files     *clientcmd.ClientConfigLoadingRules
	overrides *clientcmd.ConfigOverrides
	config    clientcmd.ClientConfig
}

func newConnection(flags *pflag.FlagSet) *connection {
	files := clientcmd.NewDefaultClientConfigLoadingRules()
	overrides := &clientcmd.ConfigOverrides{}
	flags.StringVar(&files.ExplicitPath, "kubeconfig", "",
		"the kubeconfig `file` (default $KUBECONFIG, ~/.kube/config, or the Pod's service account)")
	flags.StringVar(&overrides.CurrentContext, "context", "", "the `name` of a context in the kubeconfig")
	flags.VarP(namespaceValue(&overrides.Context.Namespace), "namespace", "n",
		"the `namespace` of the engine, or of the object that is named (default the context's)")
	config := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(files, overrides)
	return &connection{files: files, overrides: overrides, config: config}
}

// client returns a client for the cluster. It sends no request.
func (c *connection) client() (*kube.Client, error) {
	config, err := c.config.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("found no kubeconfig with a current context in %s; "+
			"name one with --kubeconfig or KUBECONFIG, and pick a context with --context",
			strings.Join(c.files.GetLoadingPrecedence(), ", "))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	config.UserAgent = "windvane/" + describeBuild().Version
	return kube.New(config)
}

// connect returns a client, after checking that the API server responds and accepts the credentials.
func (c *connection) connect(ctx context.Context) (*kube.Client, error) {
	client, err := c.client()
	if err != nil {
		return nil, err
	}
	return client, client.Ping(ctx)
}

// printWarnings prints each of the API server's warnings once, as kubectl does.
func printWarnings(cmd *cobra.Command, client *kube.Client) {
	client.OnWarning(func(text string) { note(cmd, "Warning: "+text) })
}

// namespace returns the namespace of -n, or else that of the context, or else "default". It ignores an unreadable
// kubeconfig, because client reports that.
func (c *connection) namespace() string { return namespaceOf(c.config) }

func namespaceOf(config clientcmd.ClientConfig) string {
	name, _, _ := config.Namespace()
	return cmp.Or(name, metav1.NamespaceDefault)
}

// contextNamespace returns what namespace would return without -n.
func (c *connection) contextNamespace() string {
	overrides := &clientcmd.ConfigOverrides{CurrentContext: c.overrides.CurrentContext}
	return namespaceOf(clientcmd.NewNonInteractiveDeferredLoadingClientConfig(c.files, overrides))
}
