package plan

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// workers is how many passes are tried at once, so that one that waits for a read holds up no other.
const workers = 8

// each calls visit with every index below count, several at a time, until one call fails or the context ends.
func each(ctx context.Context, count int, visit func(int) error) error {
	group, running := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(workers, count) {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < count && running.Err() == nil; i = int(next.Add(1)) - 1 {
				if err := visit(i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}
