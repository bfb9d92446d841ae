package pass

import (
	"testing"

	"windvane.dev/windvane/engine/pass/passtest"
)

func TestOnlySomeoneElsesPauseStopsAPass(t *testing.T) {
	r := reconcilerOf(t, "watch: {apiVersion: v1, kind: ConfigMap}, pausable: true")
	const text = `{"metadata": {"name": "a", "uid": "u", "annotations": {"windvane.dev/paused": %q}}}`
	running := passtest.Object(t, passtest.ConfigMap(), text, "false")
	paused := passtest.Object(t, passtest.ConfigMap(), text, "true")
	for _, byThePass := range []bool{false, true} {
		p := r.newPass(t.Context(), Request{State: &State{}, Interrupt: &Interrupt{}})
		p.eval.setParent(running)
		if byThePass {
			p.writer.recordWrite(running, paused)
		}
		p.Interrupt.Note(running, paused)
		if err := p.checkInterrupted(); (err == nil) != byThePass {
			t.Errorf("paused by the pass: %t, and the error is %v", byThePass, err)
		}
	}
}
