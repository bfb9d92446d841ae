package e2e

import (
	"fmt"
	"testing"
)

func TestAnIdleEngineUsesOneCoreUnlessToldOtherwise(t *testing.T) {
	t.Parallel()
	h := suite.Test(t)
	for setting, want := range map[string]float64{"": 1, "3": 3} {
		engine := h.NewEngine()
		engine.Env = []string{"GOMAXPROCS=" + setting}
		engine.Start()
		h.Eventually("the number of cores", func() error {
			if got := engine.Metrics().Sum("go_sched_gomaxprocs_threads"); got != want {
				return fmt.Errorf("with GOMAXPROCS=%q it is %v", setting, got)
			}
			return nil
		})
		engine.Stop()
	}
}
