package kube

import (
	"errors"
	"fmt"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// errUnusable replaces client-go's errors, which quote URLs together with their passwords.
var errUnusable = errors.New("the kubeconfig's current context has no valid server, proxy or credentials; " +
	"`kubectl --kubeconfig FILE version` shows why")

// FromKubeconfig returns a client for an untrusted kubeconfig. It rejects a kubeconfig that runs a command, uses an
// auth provider or names a local file.
func FromKubeconfig(data []byte) (*Client, error) {
	file, err := clientcmd.Load(data)
	if err != nil {
		// The parser's message may quote the text, which holds credentials.
		return nil, errors.New("the kubeconfig does not parse")
	}
	if err := checkSelfContained(file); err != nil {
		return nil, err
	}
	if file.Contexts[file.CurrentContext] == nil {
		return nil, errors.New("the kubeconfig's current-context names none of its contexts")
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, errUnusable
	}
	client, err := New(config)
	if err != nil {
		return nil, errUnusable
	}
	return client, nil
}

func checkSelfContained(file *api.Config) error {
	for name, cluster := range file.Clusters {
		if cluster.CertificateAuthority != "" {
			return fmt.Errorf("the kubeconfig's cluster %q names a local file; use certificate-authority-data", name)
		}
	}
	for name, user := range file.AuthInfos {
		switch {
		case user.Exec != nil:
			return fmt.Errorf("the kubeconfig's user %q runs a command; use a token or a client certificate", name)
		case user.AuthProvider != nil:
			return fmt.Errorf("the kubeconfig's user %q uses an auth provider; use a token or a client certificate", name)
		case user.TokenFile != "" || user.ClientCertificate != "" || user.ClientKey != "":
			return fmt.Errorf("the kubeconfig's user %q names a local file; "+
				"use token, client-certificate-data and client-key-data", name)
		}
	}
	return nil
}
