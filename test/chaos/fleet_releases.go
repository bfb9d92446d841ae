package chaos

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"windvane.dev/windvane/test/objects"
)

// fleetSource says where the fleet's rule and library are kept.
type fleetSource string

const (
	// chart keeps both in one ConfigMap of the engine's namespace, as the Helm chart does.
	chart fleetSource = "chart"
	// tenant keeps both as objects of the fleet's namespace.
	tenant fleetSource = "tenant"
	// tenantWithPublicLibrary keeps the rule as a tenant does, and the library as the chart does.
	tenantWithPublicLibrary fleetSource = "tenant with a public library"
)

// flags returns those with which an engine reads the source.
func (s fleetSource) flags() []string {
	if s == chart {
		return []string{"--configmaps"}
	}
	return []string{"--configmaps", "--rule-objects", "--tenants", "tenant-of=$NS"}
}

// releases edits the fleet's rule and its library.
type releases struct {
	api    *client
	dice   dice
	source fleetSource
	// saved is the release in the source, and lastGood the last one that was neither bad nor broken.
	saved, lastGood release
	shipped         int
	// bad holds the numbers of the bad releases.
	bad     sets.Set[string]
	aborted bool
}

func newReleases(api *client, d dice, source fleetSource) *releases {
	rs := &releases{api: api, dice: d, source: source, bad: sets.New[string]()}
	rs.save(release{layout: pick(d, flat, grouped, included)})
	return rs
}

// rule returns the rule's name in commands and metrics.
func (rs *releases) rule() string {
	if rs.source == chart {
		return "staged"
	}
	return rs.api.h.Expand("$NS-fleet/staged")
}

func (rs *releases) save(r release) {
	rs.api.note("save release %+v", r)
	rs.saved = r
	if r.bad {
		rs.bad.Insert(fmt.Sprint(r.number))
	} else if !r.broken {
		rs.lastGood = r
	}
	rs.api.apply(r.manifests(rs.source))
}

// ship edits only the library.
func (rs *releases) ship(bad bool) {
	rs.shipped++
	rs.save(release{number: rs.shipped, bad: bad, layout: rs.saved.layout})
}

// shipAndMove saves a good release, which also moves the actions.
func (rs *releases) shipAndMove() {
	rs.shipped++
	rs.save(release{number: rs.shipped, layout: rs.otherLayout()})
}

func (rs *releases) otherLayout() layout {
	return (rs.saved.layout + pick[layout](rs.dice, 1, 2)) % layouts
}

func (rs *releases) revert() { rs.save(rs.lastGood) }

// change is the random step. It aborts only bad releases, because a good one must end up everywhere.
func (rs *releases) change() {
	shipBad := func() { rs.ship(true) }
	next := rs.saved
	pick(rs.dice, shipBad, shipBad, rs.revert, rs.shipAndMove,
		func() { rs.ship(false) },
		func() {
			next.layout = rs.otherLayout()
			rs.save(next)
		},
		func() {
			next.broken = !next.broken
			rs.save(next)
		},
		func() {
			if rs.saved.bad {
				// This fails if there is no rollout.
				rs.api.windvane("rollout", "abort", rs.rule())
				rs.aborted = true
			}
		},
	)()
}

// checkObjectStatus returns an error unless a tenant's Rule object says that its present spec runs.
func (rs *releases) checkObjectStatus() error {
	if rs.source == chart {
		return nil
	}
	rule := rs.api.get("Rule/fleet/staged")
	field := func(path string) string { return objects.Field(rule, path) }
	if field("status.state") != "Running" || field("status.observedGeneration") != field("metadata.generation") ||
		field("status.runningRevision") != field("status.revision") {
		return fmt.Errorf("unpublished: the status of the Rule object is %s", field("status"))
	}
	return nil
}
