package controlplane

import "k8s.io/client-go/tools/clientcmd"

// SetNamespace sets the namespace of the context in the identity's kubeconfig.
func (i Identity) SetNamespace(namespace string) error {
	kubeconfig, err := clientcmd.LoadFromFile(i.Kubeconfig)
	if err != nil {
		return err
	}
	kubeconfig.Contexts[kubeconfig.CurrentContext].Namespace = namespace
	return clientcmd.WriteToFile(*kubeconfig, i.Kubeconfig)
}
