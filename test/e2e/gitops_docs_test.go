package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
	"sigs.k8s.io/yaml"

	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// gitopsExample decodes the YAML block of docs/guides/gitops.md that holds some text.
func gitopsExample[T any](t *testing.T, h *harness.Test, text string) (example T) {
	t.Helper()
	for _, rest := range strings.Split(h.ReadFile("docs/guides/gitops.md"), "```yaml\n")[1:] {
		if block, _, _ := strings.Cut(rest, "```"); strings.Contains(block, text) {
			h.Must(yaml.Unmarshal([]byte(block), &example))
			return example
		}
	}
	t.Fatalf("no example holds %q", text)
	return example
}

// argoHealth runs the documented health check as Argo CD does: with gopher-lua, and without the string library.
func argoHealth(t *testing.T, h *harness.Test, object objects.Object) (status, message string) {
	t.Helper()
	const key = "resource.customizations.health.windvane.dev_Rule"
	script := gitopsExample[struct{ Data map[string]string }](t, h, key).Data[key]
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", luaValue(state, object.Object))
	h.Must(state.DoString(script))
	health := state.Get(-1)
	return state.GetField(health, "status").String(), state.GetField(health, "message").String()
}

func luaValue(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, luaValue(state, item))
		}
	case []any:
		for _, item := range value {
			table.Append(luaValue(state, item))
		}
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	default:
		return lua.LNil
	}
	return table
}

func TestTheDocumentedWorkflowCommentsWithThePlan(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	type step struct{ Run string }
	type workflow struct {
		Jobs map[string]struct{ Steps []step }
	}
	script := gitopsExample[workflow](t, h, "gh pr comment").Jobs["plan"].Steps[1].Run
	script = strings.Replace(script, "--instance wv -n ops", "--instance $INSTANCE -n $NS", 1)
	rule := func(value string) string {
		return harness.Rule("r", `
watch: {apiVersion: v1, kind: ServiceAccount, namespace: $NS, name: default}
actions:
  - {name: config, apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {value: `+value+`}}}`)
	}
	h.Run(rule("before"))
	h.Await("ConfigMap/config", "")
	h.Await("ConfigMap/windvane-status.$INSTANCE.r", "")
	h.WriteFile("rules/r.yaml", rule("after"))
	account := h.ServiceAccount("plan")
	h.Apply(h.Windvane("rbac", "--reader", "rules/", "-n", "$NS", "--service-account", "$NS/plan").OK().Stdout)
	h.AwaitRBAC()

	// This gh prints the comment.
	gh := h.WriteFile("bin/gh", "#!/bin/sh\n"+`[ "$1 $2 $3 $4" = "pr comment 7 --body-file" ] && cat "$5"`)
	h.Must(os.Chmod(gh, 0o700))
	h.Must(os.Symlink(suite.Binary(t), filepath.Join(h.Dir, "bin", "windvane")))
	run := func() harness.Result {
		cmd := h.Command("bash", "-e", "-c", script)
		cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(gh)+":"+os.Getenv("PATH"), "RUNNER_TEMP="+t.TempDir(),
			"PULL_REQUEST=7", "PLAN_KUBECONFIG="+h.ReadFile(account.Kubeconfig))
		return h.Exec(cmd)
	}
	run().OK().Prints("### Windvane plan", "before", "after")

	h.WriteFile("rules/r.yaml", harness.Rule("r", "wacth: {}"))
	run().Exits(1).Prints("could make no plan", `did you mean "watch"`)
}
