package controlplane

import (
	"context"
	"crypto/tls"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/ptr"
)

// Operators is a group that is bound to cluster-admin. Unlike Admin, its
// members are subject to priority and fairness, and their requests are recorded.
const Operators = "operators"

const (
	adminUser       = "admin"
	controllersUser = "controller-manager"
)

// Identity holds the client configuration for one user of the API server.
type Identity struct {
	// Name is the user name that the API server sees.
	Name string
	// Kubeconfig is the path of a self-contained kubeconfig file.
	Kubeconfig string
	// Config has no client-side rate limit.
	Config *rest.Config
}

// User returns a user who has no permissions but those of the groups.
func (c *ControlPlane) User(name string, groups ...string) (Identity, error) {
	certificate, key, err := c.authority.issue(name, groups)
	if err != nil {
		return Identity{}, err
	}
	return c.identity(name, c.cluster(), &api.AuthInfo{ClientCertificateData: certificate, ClientKeyData: key})
}

// ServiceAccount returns the identity of an existing ServiceAccount, by a token.
func (c *ControlPlane) ServiceAccount(ctx context.Context, namespace, name string) (Identity, error) {
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: ptr.To[int64](24 * 60 * 60)},
	}
	token, err := c.client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return Identity{}, err
	}
	return c.identity("system:serviceaccount:"+namespace+":"+name, c.cluster(),
		&api.AuthInfo{Token: token.Status.Token})
}

// Through returns an identity whose kubeconfig points at a proxy. The proxy authenticates to the API server as user.
func (c *ControlPlane) Through(proxyURL string, proxyCA []byte, user string) (Identity, error) {
	// Without any credential, clients ask for a password.
	return c.identity(user, &api.Cluster{Server: proxyURL, CertificateAuthorityData: proxyCA},
		&api.AuthInfo{Token: "unused"})
}

// Reconfigured returns the same user with a copy of its kubeconfig, in which the entry of the cluster is changed.
func (c *ControlPlane) Reconfigured(user Identity, change func(*api.Cluster)) (Identity, error) {
	kubeconfig, err := clientcmd.LoadFromFile(user.Kubeconfig)
	if err != nil {
		return Identity{}, err
	}
	change(kubeconfig.Clusters["test"])
	return c.identity(user.Name, kubeconfig.Clusters["test"], kubeconfig.AuthInfos["test"])
}

// ServingCertificate returns the API server's certificate, which serves any port of 127.0.0.1.
func (c *ControlPlane) ServingCertificate() (tls.Certificate, error) {
	return tls.LoadX509KeyPair(c.path("server.crt"), c.path("server.key"))
}

func (c *ControlPlane) cluster() *api.Cluster {
	return &api.Cluster{Server: "https://" + c.server, CertificateAuthorityData: c.authority.pem}
}

func (c *ControlPlane) identity(name string, cluster *api.Cluster, user *api.AuthInfo) (Identity, error) {
	kubeconfig := api.Config{
		Clusters:       map[string]*api.Cluster{"test": cluster},
		AuthInfos:      map[string]*api.AuthInfo{"test": user},
		Contexts:       map[string]*api.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}
	config, err := clientcmd.NewDefaultClientConfig(kubeconfig, nil).ClientConfig()
	if err != nil {
		return Identity{}, err
	}
	config.QPS = -1
	path := c.path("kubeconfig-" + rand.String(8))
	return Identity{Name: name, Kubeconfig: path, Config: config}, clientcmd.WriteToFile(kubeconfig, path)
}

func (c *ControlPlane) grantOperators(ctx context.Context) error {
	_, err := c.client.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: Operators},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: Operators}},
	}, metav1.CreateOptions{})
	return err
}
