package process

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Await calls check, ever less often, until it returns nil. It gives up with
// check's last error when ctx ends, or when one of the needed processes does.
func Await(ctx context.Context, check func() error, needed ...*Process) error {
	var last error
	for pause := 5 * time.Millisecond; ; pause = min(pause*3/2, 250*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil { // not a request that ctx cut short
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
