package bench

import (
	"fmt"
	"testing"

	"windvane.dev/windvane/test/harness"
)

// job is some work for each Widget. The engine and a bare client do it alternately, each in its own namespace.
type job struct {
	name string
	// spec does the work whenever a round begins.
	spec string
	// bare does the work for one Widget with the fewest requests. It is nil for work that needs none.
	bare func(c client, i int, round string) error
	// kind is the kind of the objects to watch, and effect matches the events that show that a round's work is done.
	kind   string
	effect func(round string) effect
	// prepare, if set, recreates the Widgets for each round. prepareBare replaces it for the bare client, if set.
	prepare, prepareBare func(c client, i int, round string) error
	// cause, if set, starts a round instead of an edit of the ConfigMap "round".
	cause func(c client, i int, round string) error
	// remote means that the children are in a second cluster.
	remote bool
}

// BenchmarkVerbs times each job on a running engine, from the change that triggers it until all the work is done.
func BenchmarkVerbs(b *testing.B) {
	workload(b, func() {
		home := newLab(b)
		endpoint := home.NewEndpoint()
		for _, j := range jobs(endpoint.URL) {
			part(b, j.name, func(b *testing.B) {
				away := home
				if j.remote {
					away = newLab(b)
				}
				for _, count := range []int{size(50), size(1000)} {
					j.run(home.beside(b), away, count)
				}
			})
		}
	})
}

func (j job) run(l, away lab, count int) {
	target, rival := l, away.beside(l.b)
	if j.remote {
		target = lab{away.Neighbour(l.b, l.Namespace), l.b}
		l.Put("Secret/away", fmt.Sprintf("stringData: {value: %q}", l.ReadFile(target.User.Kubeconfig)))
	}
	if j.prepare == nil {
		l.seedWidgets(count)
	}
	if j.prepare == nil && j.kind == "Widget" {
		rival.seedWidgets(count)
	}
	if j.kind == "ConfigMap" {
		// Create the bare client's children first, so that its first timed round updates them, as the engine's does.
		l.Must(rival.bare().forEach(count, "start", j.bare))
	}
	l.beginRound("start")
	e := l.start(j.spec)
	defer e.Kill()

	var ours cost
	var theirs samples
	for run := range *runs {
		round := fmt.Sprint("round-", run)
		if j.prepare != nil {
			l.Must(l.admin().forEach(count, round, j.prepare))
			l.idle(e)
		}
		skip := len(target.Requests())
		j.engineRound(l, target, e, count, round, &ours)
		if j.remote {
			ours.requests[run] += float64(len(target.since(skip))) / float64(count)
		}
		if j.bare != nil {
			theirs.add(j.bareRound(rival, count, round))
		}
	}
	rows := results.section("%s", j.name).
		noting("%s of CPU and %s requests each", figure(ours.cpu.median(), "ms"), figure(ours.requests.median(), ""))
	if measure := fmt.Sprintf("wall, %d objects", count); j.bare == nil {
		rows.atMost(measure, "s", ours.wall, noTarget)
	} else {
		rows.versus(measure, "s", ours.wall, "bare client", theirs, noTarget)
	}
}

func (j job) engineRound(l, target lab, e *harness.Engine, count int, round string, c *cost) {
	if j.kind == "" {
		passes := e.Passes("job")
		c.measure(l, e, count, func() {
			l.beginRound(round)
			l.awaitCount(e, passes+count, passesTotal)
		})
		return
	}
	seen, admin := target.observe(j.kind), l.admin()
	defer seen.Stop()
	c.measure(l, e, count, func() {
		seen.awaitWhile(count, j.effect(round), func() error {
			if j.cause == nil {
				_, err := l.Client.Patch(l.Context(), "ConfigMap/round", "data: {id: "+round+"}")
				return err
			}
			return admin.forEach(count, round, j.cause)
		})
	})
}

func (j job) bareRound(l lab, count int, round string) float64 {
	prepare := j.prepare
	if j.prepareBare != nil {
		prepare = j.prepareBare
	}
	if prepare != nil {
		l.Must(l.admin().forEach(count, round, prepare))
	}
	seen, bare := l.observe(j.kind), l.bare()
	defer seen.Stop()
	return seconds(func() {
		seen.awaitWhile(count, j.effect(round), func() error { return bare.forEach(count, round, j.bare) })
	})
}

func (c client) forEach(count int, round string, do func(c client, i int, round string) error) error {
	return c.spread(count, func(i int) error { return do(c, i, round) })
}
