package main

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"windvane.dev/windvane/engine/process/console"
)

// progress is the line that a long plan shows while it works.
type progress struct {
	mu          sync.Mutex
	text        string
	done, total int
}

func (p *progress) count(rule string, done, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.text, p.done, p.total = rule, done, total
}

func (p *progress) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.total == 0 {
		return p.text + "..."
	}
	return fmt.Sprintf("trying %s: %d of %d objects...", p.text, p.done, p.total)
}

// show writes the line from time to time until stop is called: over the last one on a terminal, and seldom elsewhere.
func (p *progress) show(ctx context.Context, w io.Writer) (stop func()) {
	period, end, erase := 3*time.Second, "\n", ""
	if console.IsTerminal(w) {
		period, end, erase = 500*time.Millisecond, "", "\r\x1b[K"
	}
	ctx, cancel := context.WithCancel(ctx)
	var showing sync.WaitGroup
	showing.Go(func() {
		defer fmt.Fprint(w, erase)
		for {
			select {
			case <-time.After(period):
				fmt.Fprint(w, erase, p.String(), end)
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		showing.Wait()
	}
}
