package process

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Await polls check with exponential backoff until it returns nil. It returns check's last error if ctx ends or one of
// the needed processes exits.
func Await(ctx context.Context, check func() error, needed ...*Process) error {
	var last error
	for pause := 5 * time.Millisecond; ; pause = min(pause*3/2, 250*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		// An error from a check that ctx interrupted says less than the one before it.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		for _, p := range needed {
			if p.Exited() {
				return errors.Join(fmt.Errorf("%s ended: %s", p.cmd.Path, p.cmd.ProcessState), last)
			}
		}
		select {
		case <-ctx.Done():
			return errors.Join(context.Cause(ctx), last)
		case <-time.After(pause):
		}
	}
}
