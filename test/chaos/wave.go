package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"windvane.dev/windvane/test/controlplane"
	"windvane.dev/windvane/test/harness"
)

const (
	// waveSize is how many trials share a control plane. They spend most of their time waiting.
	waveSize = 25
	// wavesAtOnce is more than one, so that the CPU has work while a wave waits for its slowest trial.
	wavesAtOnce = 2
)

var waveOptions = controlplane.Options{
	APIServerFlags: []string{
		// This saves CPU, and the proxies answer 429 anyway.
		"--enable-priority-and-fairness=false",
		// The API server keeps events for this long, so it forgets none during the drills, however slow the machine is.
		"--request-timeout=30m",
	},
	Env: []string{"GOGC=400"},
}

// Run runs a trial for each seed. The seeds argument is a count, or a range such as "17-20".
func Run(t *testing.T, suite *harness.Suite, seeds string) {
	all, err := parseSeeds(seeds)
	if err != nil {
		t.Fatal(err)
	}
	suite.Binary(t)
	var waves errgroup.Group
	waves.SetLimit(wavesAtOnce)
	for wave := range slices.Chunk(all, waveSize) {
		waves.Go(func() error {
			t.Run(fmt.Sprintf("%d-%d", wave[0], wave[len(wave)-1]), func(t *testing.T) {
				runWave(t, suite.Isolated(t, waveOptions), wave)
			})
			return nil
		})
	}
	_ = waves.Wait() // The waves report to t.
}

func parseSeeds(text string) ([]uint64, error) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		from, to = "1", text
	}
	first, firstErr := strconv.ParseUint(from, 10, 32)
	last, lastErr := strconv.ParseUint(to, 10, 32)
	if errors.Join(firstErr, lastErr) != nil || last < first {
		return nil, fmt.Errorf("the seeds %q are neither a count nor a range such as 17-20", text)
	}
	var seeds []uint64
	for seed := first; seed <= last; seed++ {
		seeds = append(seeds, seed)
	}
	return seeds, nil
}

// An outage of the API server affects all the trials of a wave. It starts once every trial is ready for it.
type outage struct {
	cause   func(context.Context) error
	waiting sync.WaitGroup
	over    chan struct{}
}

func runWave(t *testing.T, host *harness.Test, seeds []uint64) {
	host.InstallRuleCRDs()
	cluster := host.Cluster
	outages := []*outage{
		{cause: cluster.RestartAPIServer, over: make(chan struct{})},
		// Left alone, the garbage collector takes up to a minute to reconnect.
		{cause: func(ctx context.Context) error {
			return errors.Join(cluster.Compact(ctx), cluster.StartControllers(ctx))
		}, over: make(chan struct{})},
	}
	var trials sync.WaitGroup
	for _, seed := range seeds {
		var ready []func()
		for _, o := range outages {
			o.waiting.Add(1)
			ready = append(ready, sync.OnceFunc(o.waiting.Done))
		}
		trials.Go(func() {
			name := fmt.Sprint("seed-", seed)
			t.Run(name, func(t *testing.T) {
				trial := newTrial(t, host.Neighbour(t, name), seed)
				playDrills(trial)
				play(trial, opening(trial))
				for i, o := range outages {
					ready[i]()
					play(trial, rough(trial))
					<-o.over
				}
				trial.finish()
			})
			// A trial that failed early must not block the outages that the others wait for.
			for _, done := range ready {
				done()
			}
		})
	}
	for _, o := range outages {
		o.waiting.Wait()
		if err := o.cause(t.Context()); err != nil {
			t.Error(err)
		}
		close(o.over)
	}
	trials.Wait()
}
