package e2e

import (
	"fmt"
	"testing"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
	"windvane.dev/windvane/test/objects"
)

// The tests in this file follow the procedures of docs/backup.md.

func TestBackupOfPasswordsWithoutTheLedger(t *testing.T) {
	t.Parallel()
	h := suite.Isolated(t, controlplane.Options{NoControllers: true})
	engine := h.Run(h.ReadFile("examples/password/rule.yaml"))
	h.AwaitKind("Password")
	for name, tool := range map[string]restorer{"kubectl": kubectlCreate, "velero": velero} {
		parent := h.Put("Password/"+name, "spec: {}")
		backup := h.Await("Secret/"+name, "")
		engine.Stop()
		lose(h, append(ledgerOf(h), backup, parent)...)
		restored := tool.restore(h, backup)
		engine.Start()
		parent = tool.restore(h, parent)[0]
		h.Await("Secret/"+name, fmt.Sprintf("{metadata: {%s}, data: {password: %q}}",
			harness.OwnedBy(parent), objects.Field(backup, "data.password")))
		h.NoWrites(engine.Restart)
		h.ExpectKept(restored...)

		h.Patch("Password/"+name, "spec: {version: 2}")
		h.AwaitReplaced(restored[0])
	}
}
