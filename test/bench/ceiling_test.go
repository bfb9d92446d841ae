package bench

import (
	"fmt"
	"runtime/debug"
	"syscall"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// load is the objects of a workload on simulated servers, and the rule for them.
type load struct {
	spec string
	// objects is how many the rule watches, and writes how many writes it takes to reconcile them at first.
	objects, writes int
	// touch changes an object so that it gets a pass, which has nothing to write.
	touch func(i int)
	// edit changes an object so that it needs one write, and check fails unless all its writes have been made.
	edit  func(i int)
	check func(i int, edited bool) error
	// written returns how many writes the engine has made, apart from those of its own state.
	written func() int
}

// BenchmarkLargeCeiling measures one engine where a real API server would be the limit. Each load also runs at a tenth
// of its size, which shows whether a cost grows faster than the load, and what one more object adds to the memory.
func BenchmarkLargeCeiling(b *testing.B) {
	onlyByName(b, "The ceiling of one engine")
	workload(b, func() {
		l := newLab(b)
		pod := l.realPod()
		// The servers then spend less on collecting garbage.
		defer debug.SetGCPercent(debug.SetGCPercent(200))
		l.Cluster.Stop()
		for _, c := range []struct {
			name, title, unit string
			count             int
			seed              func(s simulation, count int) load
		}{
			{"pods", "Pods", "a Pod", 150000, func(s simulation, count int) load { return podLoad(s, pod, count) }},
			{"parents", "parents, 3 children and a status each", "a parent", 100000, parentLoad},
			{"clusters", "remote clusters, 10 such parents each", "a cluster", 200, clusterLoad},
		} {
			part(b, c.name, func(b *testing.B) {
				small, large := ceiling{count: size(c.count / 10)}, ceiling{count: size(c.count)}
				for range *runs {
					for _, each := range []*ceiling{&small, &large} {
						l.simulate(b, each.count, func(s simulation) { each.run(s, c.seed(s, each.count)) })
					}
				}
				large.report(results.section("%d %s (simulated)", large.count, c.title), c.unit, &small)
			})
		}
	})
}

// ceiling holds the measurements of one load at one size.
type ceiling struct {
	count int
	// The rates are passes for each second of the engine's CPU time.
	coldRate, quietRate, restartRate        samples
	cold, restart, firstEffect, failover    samples
	peak, standbyPeak, ownWrites, serverCPU samples
}

// run takes an engine through a cold start, a pass of each object, a restart, and a handover to a standby.
func (c *ceiling) run(s simulation, l load) {
	expectWrites := func(when string, want int) {
		s.b.Helper()
		if got := l.written(); got != want {
			s.b.Fatalf("after %s there have been %d writes, not %d", when, got, want)
		}
	}
	leader := s.engine(harness.Rule("job", l.spec))
	cold := s.measure("cold", leader, l.objects, leader.Launch)
	for i := range l.objects {
		s.Must(l.check(i, false))
	}
	expectWrites("the start", l.writes)
	ownWrites, _ := s.server.Writes(s.Namespace)

	quiet := s.measure("quiet", leader, l.objects, func() {
		for i := range l.objects {
			l.touch(i)
		}
	})
	leader.Stop()
	restart := s.measure("restart", leader, l.objects, leader.Launch)
	expectWrites("the restart", l.writes)

	standby := s.engine()
	standby.Instance, standby.Rules = leader.Instance, leader.Rules
	standby.Start()
	s.awaitCount(standby, int(leader.Metrics().Sum(cacheObjects))-statusConfigMaps, cacheObjects)
	failover := s.measure("failover", standby, l.objects, func() {
		c.firstEffect.add(seconds(func() {
			leader.Process().Signal(syscall.SIGTERM)
			<-leader.Process().Done()
			// An edit that came before the standby's first pass would wait for its turn among all the objects.
			s.awaitCount(standby, 1, passesTotal)
			l.edit(0)
			s.await("the edit to take effect", standby, func() error { return l.check(0, true) })
		}))
	})
	expectWrites("the handover", l.writes+1)

	objects := float64(l.objects)
	c.coldRate.add(objects / cold.cpuSeconds)
	c.quietRate.add(objects / quiet.cpuSeconds)
	c.restartRate.add(objects / restart.cpuSeconds)
	c.cold.add(cold.seconds)
	c.restart.add(restart.seconds)
	c.failover.add(failover.seconds)
	c.peak.add(max(quiet.peakMiB, restart.peakMiB))
	c.standbyPeak.add(failover.peakMiB)
	c.ownWrites.count(ownWrites)
	c.serverCPU.add(cold.serverCPUSeconds / cold.cpuSeconds)
}

const (
	cacheObjects = "windvane_cache_objects"
	// statusConfigMaps is how many ConfigMaps hold the status of an instance with one rule. Only the leader watches them.
	statusConfigMaps = 2
)

func (c *ceiling) report(rows section, unit string, small *ceiling) {
	tenth := fmt.Sprint("with ", small.count)
	for _, figure := range []struct {
		measure, unit string
		large, small  samples
	}{
		{"cold start: objects a CPU second", "", c.coldRate, small.coldRate},
		{"events that need no write: passes a CPU second", "", c.quietRate, small.quietRate},
		{"restart: objects a CPU second", "", c.restartRate, small.restartRate},
		{"cold start, until all are reconciled", "s", c.cold, small.cold},
		{"restart, until all have had a pass", "s", c.restart, small.restart},
		{"handover, until a new edit takes effect", "s", c.firstEffect, small.firstEffect},
		{"handover, until all have had a pass", "s", c.failover, small.failover},
		{"peak memory", "MiB", c.peak, small.peak},
		{"peak memory of the standby, after the handover", "MiB", c.standbyPeak, small.standbyPeak},
		{"cold start: writes of the ledger, the status and the Lease", "", c.ownWrites, small.ownWrites},
	} {
		rows.versus(figure.measure, figure.unit, figure.large, tenth, figure.small, noTarget)
	}
	if c.count > small.count {
		added := (c.peak.median() - small.peak.median()) * 1024 / float64(c.count-small.count)
		rows.atMost("peak memory that "+unit+" adds", "KiB", samples{added}, noTarget)
	}
	rows.atMost("cold start: the server's CPU beside the engine's", "x", c.serverCPU, noTarget)
}
