package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"

	"windvane.dev/windvane/engine/kube"
	"windvane.dev/windvane/engine/object"
)

// connection finds the cluster as kubectl does: by flags, KUBECONFIG, ~/.kube/config, or the Pod's own account.
type connection struct {
	files     *clientcmd.ClientConfigLoadingRules
	overrides *clientcmd.ConfigOverrides
	config    clientcmd.ClientConfig
}

func newConnection(flags *pflag.FlagSet) *connection {
	files, overrides := clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{}
	flags.StringVar(&files.ExplicitPath, "kubeconfig", "", "the kubeconfig `file` (default $KUBECONFIG, ~/.kube/config, or the Pod's account)")
	flags.StringVar(&overrides.CurrentContext, "context", "", "the `name` of a context in the kubeconfig")
	flags.VarP(checkedText{&overrides.Context.Namespace, validation.IsDNS1123Label}, "namespace", "n",
		"the `namespace` of the engine, or of the object that is named (default the context's)")
	return &connection{files: files, overrides: overrides, config: clientcmd.NewNonInteractiveDeferredLoadingClientConfig(files, overrides)}
}

// client sends no request.
func (c *connection) client() (*kube.Client, error) {
	config, err := c.config.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("found no kubeconfig with a current context in %s; name one with --kubeconfig or KUBECONFIG, and pick a context with --context",
			strings.Join(c.files.GetLoadingPrecedence(), ", "))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	config.UserAgent = "windvane/" + describeBuild().Version
	return kube.New(config)
}

// reach gives a client of a server that answers.
func (c *connection) reach(ctx context.Context) (*kube.Client, error) {
	client, err := c.client()
	if err != nil {
		return nil, err
	}
	return client, client.Ping(ctx)
}

// namespace is "default" if nothing names one. A kubeconfig that cannot be read is for client to report.
func (c *connection) namespace() string {
	name, _, _ := c.config.Namespace()
	return cmp.Or(name, metav1.NamespaceDefault)
}

// contextNamespace is what namespace would give without -n.
func (c *connection) contextNamespace() string {
	overrides := &clientcmd.ConfigOverrides{CurrentContext: c.overrides.CurrentContext}
	return (&connection{config: clientcmd.NewNonInteractiveDeferredLoadingClientConfig(c.files, overrides)}).namespace()
}

// locate gives the GET request for an argument of the form KIND/NAME.
func (c *connection) locate(ctx context.Context, client *kube.Client, argument string) (kube.Request, error) {
	kind, name, _ := strings.Cut(argument, "/")
	resource, err := client.Resolve(ctx, kind)
	request := kube.Request{Resource: resource, Name: name}
	if resource.Namespaced {
		request.Namespace = c.namespace()
	}
	return request, err
}

// read gives the object that an argument of the form KIND/NAME names, and how its kind is served.
func (c *connection) read(ctx context.Context, client *kube.Client, argument string) (*object.Object, object.Resource, error) {
	request, err := c.locate(ctx, client, argument)
	if err != nil {
		return nil, object.Resource{}, err
	}
	response, err := client.Do(ctx, request)
	if err != nil {
		return nil, object.Resource{}, fmt.Errorf("reading %s: %w", refOf(request), err)
	}
	found, err := object.Decode("", request.Resource.Kind, response, object.Whole())
	return found, request.Resource, err
}

func refOf(request kube.Request) object.Ref {
	return object.Ref{Kind: request.Resource.Kind, Namespace: request.Namespace, Name: request.Name}
}

// objectArgs admits arguments of the form KIND/NAME.
func objectArgs(_ *cobra.Command, args []string) error {
	for _, argument := range args {
		if kind, name, _ := strings.Cut(argument, "/"); kind == "" || name == "" || strings.Contains(name, "/") {
			return fmt.Errorf("%q is not of the form KIND/NAME, such as deployment/web", argument)
		}
	}
	return nil
}
