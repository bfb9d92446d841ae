package runner

import (
	"strconv"
	"testing"

	"windvane.dev/windvane/engine/object"
	"windvane.dev/windvane/engine/pass"
)

func TestRulesWhoseHooksAreStuckLeaveRoomForOthers(t *testing.T) {
	large := &object.Object{Body: make([]byte, 100<<10)}
	for name, fits := range map[string]func(*backlog, object.Ref) bool{
		"ticks":                     (*backlog).hasReserve,
		"events in many namespaces": func(b *backlog, ref object.Ref) bool { return b.hasRoom(ref, 1) },
	} {
		budget := &Budget{}
		fill := func() (hooks int) {
			b := &backlog{budget: budget}
			for {
				ref := object.Ref{Namespace: strconv.Itoa(b.hooks), Name: "a"}
				if !fits(b, ref) {
					return b.hooks
				}
				b.add(ref, &hook{Hook: pass.Hook{Object: large}})
			}
		}
		for rule := range 10 {
			if fill() == 0 {
				t.Errorf("%s: after %d stuck rules, the next can queue nothing", name, rule)
				break
			}
		}
		if used := budget.hooks.Load(); used > maxProcessBytes+reservedBytes {
			t.Errorf("%s: the backlogs hold %d bytes", name, used)
		}
	}
}
