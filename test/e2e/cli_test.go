package e2e

import (
	"net/http"
	"strings"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func expectOneLine(t *testing.T, result harness.Result, texts ...string) {
	t.Helper()
	result.Exits(1).Prints(texts...)
	if strings.Count(result.Stdout+result.Stderr, "\n") != 1 {
		t.Errorf("want one line: %v", result)
	}
}

func TestNoClusterGetsOneClearLine(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	proxy := h.UseProxy()
	rules := h.WriteFile("r.yaml", stampRule("r", "1"))
	for _, args := range [][]string{{"run", "--rules", rules}, {"status"}, {"trigger", "widget/a", "widget/b"}} {
		expectOneLine(t, suite.Offline(t, h.Dir, args...), "no kubeconfig", "--kubeconfig")
		expectOneLine(t, h.Windvane(append(args, "--kubeconfig", "absent")...), "absent", "no such file")
		expectOneLine(t, h.Windvane(append(args, "--context", "absent")...), `context "absent"`)
		proxy.Inject(harness.On("", "", harness.Drop))
		expectOneLine(t, h.Windvane(args...), "cannot reach the API server at "+proxy.User.Config.Host)
	}
	proxy.Inject(harness.On("", "", harness.Refuse(http.StatusUnauthorized)))
	expectOneLine(t, h.Windvane("run", "--rules", rules), "does not accept the credentials")
}

func TestRunThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	rules := h.WriteFile("r.yaml", stampRule("r", "1"))
	h.Windvane("run", "-n", "$NS").Exits(2).Prints("--rules", "--configmaps")
	h.Windvane("run", "-n", "$NS", "--rules", rules, "--log-level", "loud").Exits(2).Prints("loud")
	expectOneLine(t, h.Windvane("run", "-n", "$NS", "--rules", "absent.yaml"), "absent.yaml")
	h.Windvane("run", "-n", "$NS-absent", "--rules", rules).Exits(1).Prints(h.Expand(`"$NS-absent" not found`))
	h.User = h.ServiceAccount("powerless")
	expectOneLine(t, h.Windvane("run", "-n", "$NS", "--rules", rules), "cannot list secrets")
}

func TestStatusOfAnInstanceThatNeverRan(t *testing.T) {
	t.Parallel()
	expectOneLine(t, suite.Test(t).Windvane("status", "-n", "$NS"), `no instance "local"`, "--instance")
}
