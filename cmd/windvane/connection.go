package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	// This registers the auth providers that kubectl has, such as oidc.
	_ "k8s.io/client-go/plugin/pkg/client/auth"
	"k8s.io/client-go/tools/clientcmd"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/ledger"
	"windvane.dev/windvane/engine/object"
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

// openLedger reads the ledger of an instance in the namespace of -n. It also returns the client that it used.
func (c *connection) openLedger(ctx context.Context, instance string) (*kube.Client, *ledger.Ledger, error) {
	client, err := c.client()
	if err != nil {
		return nil, nil, err
	}
	stored, err := ledger.Open(ctx, client, c.namespace(), instance)
	return client, stored, err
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

// locate returns the object that an argument of the form KIND/NAME refers to, and its resource.
func (c *connection) locate(ctx context.Context, client *kube.Client, arg string) (object.Ref, object.Resource, error) {
	kind, name, _ := strings.Cut(arg, "/")
	resource, err := client.Resolve(ctx, kind)
	ref := object.Ref{Kind: resource.Kind, Name: name}
	if resource.Namespaced {
		ref.Namespace = c.namespace()
	}
	return ref, resource, err
}

// get reads the object that an argument of the form KIND/NAME refers to. It also returns the object's resource.
func (c *connection) get(
	ctx context.Context, client *kube.Client, arg string,
) (*object.Object, object.Resource, error) {
	ref, resource, err := c.locate(ctx, client, arg)
	if err != nil {
		return nil, resource, err
	}
	// The engine's own decoder needs the raw response. With it, the object looks exactly as a rule would see it.
	response, err := client.Do(ctx, kube.Request{Resource: resource, Namespace: ref.Namespace, Name: ref.Name})
	if err != nil {
		return nil, resource, fmt.Errorf("reading %s: %w", ref, err)
	}
	found, err := object.Decode("", ref.Kind, response, object.Whole())
	return found, resource, err
}

// objectArgs requires every argument to have the form KIND/NAME.
func objectArgs(_ *cobra.Command, args []string) error {
	for _, argument := range args {
		if kind, name, _ := strings.Cut(argument, "/"); kind == "" || name == "" || strings.Contains(name, "/") {
			return fmt.Errorf("%q is not of the form KIND/NAME, such as deployment/web", argument)
		}
	}
	return nil
}
