package e2e

import (
	"cmp"
	"os"
	"testing"

	"windvane.dev/windvane/test/chaos"
)

// WINDVANE_SEEDS is a count of seeds, or a range: 17-17 plays seed 17 again.
func TestChaos(t *testing.T) {
	t.Parallel()
	chaos.Run(t, &suite, cmp.Or(os.Getenv("WINDVANE_SEEDS"), "6"))
}
