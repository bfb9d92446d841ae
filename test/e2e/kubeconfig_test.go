package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/probe"
)

// A service account's token is a JWT that has not expired, so the provider sends it without asking its issuer.
func TestAKubeconfigMayUseTheOIDCProvider(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	h.Grant("person", `{apiGroups: ["", test.example, coordination.k8s.io], resources: ["*"], verbs: ["*"]}`)
	h.User = h.ServiceAccount("person")
	issuer := h.NewEndpoint()
	config, err := clientcmd.LoadFromFile(h.User.Kubeconfig)
	h.Must(err)
	*config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = api.AuthInfo{
		AuthProvider: &api.AuthProviderConfig{Name: "oidc", Config: map[string]string{
			"idp-issuer-url": issuer.URL, "client-id": "kubernetes", "id-token": h.User.Config.BearerToken,
		}},
	}
	text, err := clientcmd.Write(*config)
	h.Must(err)
	h.User.Kubeconfig = h.WriteFile("oidc.kubeconfig", string(text))
	engine := h.NewEngine(stampRule("r", "1"))
	engine.LeaderElect = true
	engine.Start()
	expectStamping(h, "r", "1", 1)
}

func TestARemovedClusterIsForgottenUnlessItHoldsChildren(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	p := &hubAndSpoke{hub: h, proxy: h.NewProxy()}
	engine := h.NewEngine(harness.Rule("parts", remoteParts+"finalizer: {}"))
	engine.Flags = []string{"--pprof"}
	engine.Start()
	watches := func() int {
		stacks, err := probe.Get(h.Context(), engine.Address, "/debug/pprof/goroutine?debug=2")
		h.Must(err)
		return strings.Count(stacks, "live.(*managedWatch).run(")
	}
	awaitWatches := func(want int) {
		h.Eventually("the goroutines of watches", func() error {
			if got := watches(); got != want {
				return fmt.Errorf("got %d, want %d", got, want)
			}
			return nil
		})
	}
	awaitWatches(1)
	p.connect("spoke", "$NS")
	h.Reconcile("w", "cluster: spoke, parts: [child]")
	awaitWatches(2)

	h.Delete("Secret/spoke")
	p.awaitRefusal("w", "no Secret")
	awaitWatches(1)
	h.Delete("Widget/w")
	h.Settle()
	h.AwaitDeleting("Widget/w")
	awaitInLedger(h, `"cluster":"spoke"`)

	p.connect("spoke", "$NS")
	h.AwaitGone("Widget/w")
	h.ExpectAbsent("ConfigMap/child")
	h.Settle()
	h.Delete("Secret/spoke")
	awaitWatches(1)
	h.Eventually("the ledger", func() error {
		if strings.Contains(ledgerText(h), `"cluster":"spoke"`) {
			return errors.New("it still names the cluster")
		}
		return nil
	})
}
