package e2e

import (
	"cmp"
	"os"
	"testing"

	"windvane.dev/windvane/test/chaos"
)

// WINDVANE_SEEDS is a number of seeds or a range. For example, 17-17 replays seed 17.
func TestChaos(t *testing.T) {
	t.Parallel()
	chaos.Run(t, &suite, cmp.Or(os.Getenv("WINDVANE_SEEDS"), "6"))
}
