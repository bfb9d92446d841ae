package main

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"windvane.dev/windvane/engine/process/console"
)

// progressLine is the status line that plan shows while it works.
type progressLine struct {
	mu sync.Mutex
	// text is the current rule, or a description of the work before the first rule.
	text        string
	done, total int
}

func (p *progressLine) count(rule string, done, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.text, p.done, p.total = rule, done, total
}

func (p *progressLine) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.total == 0 {
		return p.text + "..."
	}
	return fmt.Sprintf("trying %s: %d of %d objects...", p.text, p.done, p.total)
}

// show writes the line periodically until stop is called. On a terminal each line overwrites the last. Elsewhere,
// such as in a CI log, the lines are less frequent.
func (p *progressLine) show(ctx context.Context, w io.Writer) (stop func()) {
	period, end, erase := 3*time.Second, "\n", ""
	if console.IsTerminal(w) {
		period, end, erase = 500*time.Millisecond, "", "\r\x1b[K"
	}
	ctx, cancel := context.WithCancel(ctx)
	var showing sync.WaitGroup
	showing.Go(func() {
		// The poll ends only when it is cancelled, so its error says nothing.
		_ = wait.PollUntilContextCancel(ctx, period, false, func(context.Context) (bool, error) {
			fmt.Fprint(w, erase, p.String(), end)
			return false, nil
		})
		fmt.Fprint(w, erase)
	})
	return func() {
		cancel()
		showing.Wait()
	}
}
