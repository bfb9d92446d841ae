package ledger

import (
	"context"
	"errors"
	"slices"
	"testing"
)

func TestWaitingChangesShareAWrite(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		refused string
		// want lists the content of each write that succeeds.
		want []string
	}{
		"all are accepted": {want: []string{"ab"}},
		"the write fails":  {refused: "ab", want: []string{"b"}},
	} {
		var queue changeQueue
		add := func(ctx context.Context, text string) *queuedChange {
			return queue.add(ctx, func(c *content) { c.entry.Message += text })
		}
		a, b := add(t.Context(), "a"), add(t.Context(), "b")
		add(cancelled, "c")
		add(t.Context(), "d").withdraw()

		var written []string
		write := func(changes func(*content)) error {
			var next content
			changes(&next)
			if next.entry.Message == c.refused {
				return errors.New("refused")
			}
			written = append(written, next.entry.Message)
			return nil
		}
		errA, errB := queue.writeWith(a, write), queue.writeWith(b, write)
		if !slices.Equal(written, c.want) || (errA != nil) != (c.refused != "") || errB != nil {
			t.Errorf("%s: wrote %q with the errors %v and %v", name, written, errA, errB)
		}
	}
}
